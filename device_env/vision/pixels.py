"""Small picture operations that the rest of the reader shares."""

import cv2
import numpy as np


def resized(image: np.ndarray, width: float, height: float) -> np.ndarray:
    """Scales without aliasing. Halving first is several times faster than averaging at once."""
    size = (max(1, round(width)), max(1, round(height)))
    while image.shape[1] >= 4 * size[0] and image.shape[0] >= 4 * size[1]:
        even = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
        image = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    shrinking = image.shape[1] > size[0] * 1.2 or image.shape[0] > size[1] * 1.2
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def zoomed(image: np.ndarray, factor: float) -> np.ndarray:
    return resized(image, image.shape[1] * factor, image.shape[0] * factor)


class Ink:
    """A flat colour that text is drawn in, given as #rrggbb."""

    def __init__(self, colour: str) -> None:
        self._bgr = np.array(list(bytes.fromhex(colour[1:]))[::-1], np.float64)

    def mask(self, image: np.ndarray, tolerance: float) -> np.ndarray:
        """255 where no channel is further than `tolerance` from the ink, else 0."""
        return cv2.inRange(image, self._bgr - tolerance, self._bgr + tolerance)

    def likeness(self, image: np.ndarray, near: float = 35, far: float = 150) -> np.ndarray:
        """1 where every channel is within `near` of the ink, falling to 0 at `far`."""
        blue, green, red = cv2.split(cv2.absdiff(image, np.append(self._bgr, 0)))
        distance = cv2.max(cv2.max(blue, green), red).astype(np.float32)
        return np.clip((far - distance) / (far - near), 0, 1)

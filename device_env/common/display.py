"""From a point of the game area to the pixel that Android is told to touch.

Size override, rotation and black bars are all resolved here, and nowhere else.
"""

from dataclasses import dataclass

import numpy as np

from device_env.common.geometry import XY, Rect, Size, size_of


@dataclass(frozen=True)
class Display:
    """As `wm size` gives it, which ignores rotation. `rotation` is in quarter turns, if known."""

    physical: Size
    override: Size | None = None
    rotation: int | None = None

    def upright(self, image: np.ndarray) -> np.ndarray:
        """Turns the picture from a phone that captures its panel without following rotation."""
        portrait = not _wide(size_of(image)) and not _wide(self.override or self.physical)
        if portrait and self.rotation in (1, 3):
            return np.ascontiguousarray(np.rot90(image, self.rotation))
        return image

    def turned_size(self) -> Size:
        """The display as it is turned now."""
        width, height = self.override or self.physical
        return (height, width) if self.rotation in (1, 3) else (width, height)

    def touch_size(self, frame: Size) -> Size:
        """The size of the space that `input` works in, while the screen looks like `frame`."""
        width, height = self.override or self.physical
        if self.rotation is None or _wide(self.physical) == _wide((width, height)):
            turned = _wide(frame) != _wide((width, height))
        else:
            turned = self.rotation in (1, 3)  # an override that lies across its panel
        return (height, width) if turned else (width, height)


@dataclass(frozen=True)
class Viewport:
    """Where the game area lies in a frame, and how that frame maps onto the touch space."""

    area: Rect
    frame: Size
    touch: Size

    @property
    def scale(self) -> XY:
        """Touch pixels per frame pixel, across and down.

        A video's sides are rounded, which stretches it a little. A display of quite another shape
        than the frame is centred in it.
        """
        across, down = self.touch[0] / self.frame[0], self.touch[1] / self.frame[1]
        return (across, down) if abs(across / down - 1) < 0.025 else (max(across, down),) * 2

    def touch_px(self, point: XY) -> tuple[int, int]:
        x, y = (
            (self.area[i] + point[i] * self.area.size[i] - self.frame[i] / 2) * self.scale[i]
            + self.touch[i] / 2
            for i in (0, 1)
        )
        return min(max(round(x), 0), self.touch[0] - 1), min(max(round(y), 0), self.touch[1] - 1)


def _wide(size: Size) -> bool:
    return size[0] > size[1]

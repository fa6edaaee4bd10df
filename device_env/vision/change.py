"""Tells a change in the picture from the noise of video coding."""

import cv2
import numpy as np

from device_env.common.pixels import distance, shrunk

_THUMBNAIL_PX = 120
_NOISE = 14  # grey levels of a thumbnail that video coding can change


def thumbnail(image: np.ndarray) -> np.ndarray:
    return shrunk(image, _THUMBNAIL_PX)


def changed(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Where two thumbnails differ."""
    if one.shape != other.shape:
        return np.ones(other.shape[:2], bool)
    return distance(cv2.absdiff(one, other), (0, 0, 0)) > _NOISE


def are_alike(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two thumbnails differ nowhere."""
    return one.shape == other.shape and cv2.norm(one, other, cv2.NORM_INF) <= _NOISE

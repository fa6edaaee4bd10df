"""Draws a new profile for the user to check: a frame of each screen, side by side."""

from collections.abc import Mapping

import numpy as np

from calibration.check.picture import draw_fit
from device_env.common.display import Viewport
from device_env.common.frame import Frame
from device_env.common.geometry import Rect, size_of
from device_env.profiles.profile import Profile
from device_env.vision.perception import Snapshot
from device_env.vision.reader import Reading


def draw_overview(profile: Profile, areas: Mapping[str, np.ndarray]) -> np.ndarray:
    seen = {}
    for name, area in areas.items():
        size = size_of(area)
        viewport = Viewport(Rect(0, 0, *size), size, size)
        seen[name] = Snapshot(Frame(area, 0, size), viewport, Reading(name, {}))
    return draw_fit(profile, seen)

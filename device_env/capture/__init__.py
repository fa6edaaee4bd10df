"""Frame sources: each gives the newest picture of a screen, stamped."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from device_env.geometry import Size


@dataclass(frozen=True)
class Frame:
    """The whole screen, upright and BGR, at `time_s` of the device's clock."""

    image: np.ndarray
    time_s: float
    touch_size: Size


class FrameSource(Protocol):
    def grab(self) -> Frame:
        """Raises `DeviceError` rather than give a blank or partial picture."""

    def close(self) -> None: ...

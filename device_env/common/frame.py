"""A picture of a screen, stamped."""

from dataclasses import dataclass

import numpy as np

from device_env.common.geometry import Size


@dataclass(frozen=True)
class Frame:
    """The whole screen, upright and BGR, as it was at `time_s` of the device's clock.

    A streamed frame reached us at `arrived_s`, which is long ago if the screen is still. Unless
    `in_front`, the game's window lacks the focus, and may be covered. Two frames of one unbroken
    stream have the same `breaks`.
    """

    image: np.ndarray
    time_s: float
    touch_size: Size
    arrived_s: float | None = None
    in_front: bool = True
    breaks: int = 0

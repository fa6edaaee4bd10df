"""A device: somewhere that frames come from and gestures go to, with the clock that it keeps."""

from collections.abc import Callable
from dataclasses import dataclass

from device_env.capture import FrameSource
from device_env.clock import Clock, RealClock
from device_env.control import Controller


@dataclass
class Device:
    """Only the in-process virtual phone can start its game from a seed, or change its level."""

    name: str
    clock: Clock
    source: FrameSource
    controller: Controller
    foreground_app: Callable[[], str | None]
    reseed: Callable[[int], None] | None = None
    set_level: Callable[[int], None] | None = None

    @property
    def real_time(self) -> bool:
        return isinstance(self.clock, RealClock)

    def close(self) -> None:
        self.controller.close()
        self.source.close()

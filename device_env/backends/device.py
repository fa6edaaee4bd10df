"""A device: somewhere that frames come from and gestures go to, with the clock that it keeps."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

from device_env.backends.android.status import app_among
from device_env.backends.android.system import AndroidSystem
from device_env.backends.controller import Controller
from device_env.common.clock import Clock, RealClock
from device_env.common.frame import FrameSource


@dataclass
class Device:
    """Only the in-process virtual phone can start its game from a seed, or change its level."""

    name: str
    clock: Clock
    source: FrameSource
    controller: Controller
    system: AndroidSystem | None = None
    reseed: Callable[[int], None] | None = None
    set_level: Callable[[int], None] | None = None
    can_stall: bool = True

    held: ExitStack = field(default_factory=ExitStack)  # let go of on closing

    def foreground_app(self) -> str | None:
        return app_among(self.system.focus()) if self.system else None

    @property
    def real_time(self) -> bool:
        return isinstance(self.clock, RealClock)

    def close(self) -> None:
        with self.held:
            self.controller.close()
            self.source.close()

"""The virtual phone as a device in this process, on a fast-forwarded clock."""

from typing import Annotated, Self

import pydantic
from pydantic import Field

from device_env.capture import Frame
from device_env.clock import FastClock
from device_env.device import Device
from device_env.display import Viewport
from device_env.files import Model
from device_env.gestures import Gesture, Swipe, Tap, Tilt
from device_env.virtual.game import PracticeGame
from device_env.virtual.phone import Hardware, VirtualPhone

VIRTUAL = "virtual"

Side = Annotated[int, Field(ge=240, le=4096)]


class VirtualSettings(Model):
    """Sizes are in landscape. `frame_height` is that of the frames given in this process."""

    level: int = Field(1, ge=1, le=5)
    width: Side = 1560
    height: Side = 720
    override: tuple[Side, Side] | None = None
    cutout_px: int = Field(0, ge=0, le=400)
    cutout_right: bool = False
    android: int = Field(13, ge=5, le=17)
    capture_delay_ms: float = Field(0, ge=0, le=10_000)
    touch_delay_ms: float = Field(0, ge=0, le=10_000)
    frame_height: int = Field(192, ge=144, le=4096)

    @pydantic.model_validator(mode="after")
    def _shaped_like_a_phone(self) -> Self:
        width, height = self.override or (self.width, self.height)
        if not 1.25 <= (width - self.cutout_px) / height <= 2.6:
            raise ValueError(
                "the screen, less its cutout, must be from 5:4 to 23:9, such as 1560x720"
            )
        return self

    def hardware(self) -> Hardware:
        return Hardware(
            panel=(self.height, self.width),
            override=self.override and self.override[::-1],
            rotation=3 if self.cutout_right else 1,
            cutout_px=self.cutout_px,
            android=self.android,
            capture_delay_s=self.capture_delay_ms / 1000,
            touch_delay_s=self.touch_delay_ms / 1000,
        )


class VirtualLink:
    """Frame source and controller in one. Frames are drawn small, as a phone would stream them."""

    can_tilt = True

    def __init__(self, settings: VirtualSettings, seed: int | None = None) -> None:
        self.clock = FastClock()
        self.game = PracticeGame(settings.level, seed)
        self.phone = VirtualPhone(settings.hardware(), self.game, self.clock.now)
        self._frame_height = settings.frame_height
        self._busy_until_s = 0.0

    def device(self) -> Device:
        return Device(VIRTUAL, self.clock, self, self, lambda: self.game.package, self._reseed)

    def grab(self) -> Frame:
        frame = Frame(self.phone.screen(self._frame_height), self.clock.now(), self.phone.size)
        self.clock.wait_until(frame.time_s + self.phone.hardware.capture_delay_s)
        return frame

    def send(self, gesture: Gesture, viewport: Viewport) -> None:
        self.wait()
        match gesture:
            case Tap(at):
                self.phone.swipe(viewport.touch_px(at), viewport.touch_px(at), 0)
            case Swipe(start, end, duration_ms):
                ends = viewport.touch_px(start), viewport.touch_px(end)
                self.phone.swipe(*ends, duration_ms / 1000)
                self._busy_until_s = self.clock.now() + duration_ms / 1000
            case Tilt(right, down):
                self.phone.tilt(right, down)

    def wait(self) -> None:
        self.clock.wait_until(self._busy_until_s)

    def close(self) -> None:
        """It holds nothing but memory."""

    def _reseed(self, seed: int) -> None:
        self.phone.forget_input()
        self.game.launch(seed)

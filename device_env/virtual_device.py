"""The virtual phone as a device in this process, on a fast-forwarded clock."""

from typing import Annotated, Self

import pydantic
from pydantic import Field

from device_env.capture import Frame
from device_env.clock import FastClock
from device_env.control import HURRY_S
from device_env.device import Device
from device_env.display import Viewport
from device_env.files import Model
from device_env.gestures import Gesture, Hold, Keys, Press, Swipe, Tap, Tilt
from device_env.virtual import typeface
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
    font: str | None = None

    @pydantic.field_validator("font")
    @classmethod
    def _is_a_font(cls, path: str | None) -> str | None:
        try:
            return path and str(typeface.load(path).path)
        except OSError as error:
            raise ValueError("must be a TrueType or OpenType font file") from error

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

    slow = False

    def __init__(self, settings: VirtualSettings, seed: int | None = None) -> None:
        self.clock = FastClock()
        self.game = PracticeGame(settings.level, seed, settings.font)
        self.phone = VirtualPhone(settings.hardware(), self.game, self.clock.now)
        self._frame_height = settings.frame_height
        self._busy_until_s = 0.0
        self._finger: tuple[int, int] | None = None

    def device(self) -> Device:
        parts = self.clock, self, self, lambda: self.game.package
        return Device(VIRTUAL, *parts, self._reseed, self.game.choose_level)

    def grab(self, due_s: float | None = None) -> Frame:
        self.clock.wait_until(due_s or 0)
        frame = Frame(self.phone.screen(self._frame_height), self.clock.now(), self.phone.size)
        self.clock.wait_until(frame.time_s + self.phone.hardware.capture_delay_s)
        return frame

    def can(self, kind: type[Gesture]) -> bool:
        return kind is not Keys

    def send(self, gesture: Gesture, viewport: Viewport) -> bool:
        if self._busy_until_s - self.clock.now() > HURRY_S:
            return False
        self.wait()
        phone, px, held = self.phone, viewport.touch_px, self._finger
        if not isinstance(gesture, Hold):
            self.close()
        match gesture:
            case Hold(centre, at):
                if held is None:
                    phone.finger("down", px(centre))
                self._finger = px(at)
                phone.finger("move", px(at))
            case Tap(at):
                phone.swipe(px(at), px(at), 0)
            case Press(at, duration_ms):
                phone.swipe(px(at), px(at), duration_ms / 1000)
            case Swipe(start, end, duration_ms):
                phone.swipe(px(start), px(end), duration_ms / 1000)
            case Tilt(right, down):
                phone.tilt(right, down)
        if isinstance(gesture, Press | Swipe):
            self._busy_until_s = self.clock.now() + gesture.duration_ms / 1000
        return True

    def wait(self) -> None:
        self.clock.wait_until(self._busy_until_s)

    def close(self) -> None:
        finger, self._finger = self._finger, None
        if finger:
            self.phone.finger("up", finger)

    def _reseed(self, seed: int) -> None:
        self._busy_until_s, self._finger = 0.0, None
        self.phone.forget_input()
        self.game.launch(seed)

"""The virtual phone as a device in this process, on a fast-forwarded clock."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Self

import pydantic
from pydantic import Field

from device_env.backends.android.adb import Result
from device_env.backends.android.system import AndroidSystem
from device_env.backends.controller import HURRY_S, injection_refused
from device_env.backends.device import Device
from device_env.common.clock import FastClock
from device_env.common.display import Viewport
from device_env.common.errors import DeviceError, Refused
from device_env.common.frame import Frame
from device_env.common.schema import Model, suggest
from device_env.controls.gestures import Gesture, Hold, Keys, Press, Swipe, Tap, Tilt
from device_env.simulator.game import typeface
from device_env.simulator.game.app import PracticeGame
from device_env.simulator.phone.device import Hardware, VirtualPhone
from device_env.simulator.phone.faults import LASTING, PASSING
from device_env.simulator.phone.shell import Shell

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
    faults: tuple[str, ...] = ()
    fault_every_s: float = Field(60, ge=1)

    @pydantic.field_validator("faults", mode="before")
    @classmethod
    def _known_faults(cls, given: object) -> object:
        known, names = [*PASSING, *LASTING], [given] if isinstance(given, str) else given
        for name in names if isinstance(names, list | tuple) else ():
            if name not in (*known, "all"):
                raise ValueError(
                    f"{name}{suggest(str(name), known)} is none of: {', '.join(known)}"
                )
        return names

    @property
    def passing_faults(self) -> list[str]:
        return [name for name in PASSING if name in self.faults or "all" in self.faults]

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
        hardware = Hardware(
            panel=(self.height, self.width),
            override=self.override and self.override[::-1],
            rotation=3 if self.cutout_right else 1,
            cutout_px=self.cutout_px,
            android=self.android,
            capture_delay_s=self.capture_delay_ms / 1000,
            touch_delay_s=self.touch_delay_ms / 1000,
        )
        for name in self.faults:
            hardware = replace(hardware, **LASTING.get(name, {}))
        return hardware


class VirtualDevice:
    """Frame source and controller in one. Frames are drawn small, as a phone would stream them."""

    slow = False

    def __init__(self, settings: VirtualSettings, seed: int | None = None) -> None:
        self.clock = FastClock()
        self.game = PracticeGame(settings.level, seed, settings.font)
        self.phone = VirtualPhone(settings.hardware(), self.game, self.clock.now)
        self._settings, self._shell = settings, Shell(self.phone)
        self._frame: Frame | None = None
        self._breaks = 0
        self._plan_faults(seed)
        self._busy_until_s = 0.0
        self._finger: tuple[int, int] | None = None

    def device(self) -> Device:
        system = AndroidSystem(VIRTUAL, self._run, self._check_cable, self._renew)
        parts = self.clock, self, self, system
        return Device(
            VIRTUAL, *parts, self._reseed, self.game.choose_level, bool(self._settings.faults)
        )

    def grab(self, due_s: float | None = None) -> Frame:
        self.clock.wait_until(due_s or 0)
        self._check_cable()
        phone, faults = self.phone, self.phone.faults
        if phone.hardware.tear_next_frame:
            phone.hardware.tear_next_frame = False
            self._renew()
        held = self._frame.image if faults.active == "frozen-stream" and self._frame else None
        image = phone.screen(self._settings.frame_height) if held is None else held
        self._frame = frame = Frame(image, self.clock.now(), phone.size, breaks=self._breaks)
        self.clock.wait_until(frame.time_s + self.phone.hardware.capture_delay_s)
        return frame

    def can(self, kind: type[Gesture]) -> bool:
        return kind is not Keys

    def send(self, gesture: Gesture, viewport: Viewport) -> bool:
        self._check_cable()
        if self.phone.hardware.refuses_touches:
            raise Refused(injection_refused(VIRTUAL))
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
        self._plan_faults(seed)

    def _plan_faults(self, seed: int | None) -> None:
        s = self._settings
        self.phone.faults.plan(s.passing_faults, s.fault_every_s, seed, self.clock.now())

    def _run(self, words: Sequence[str]) -> Result:
        self._check_cable()
        output = self._shell.dispatch(list(words))
        return Result((output.stdout + output.stderr).decode(), output.status)

    def _check_cable(self) -> None:
        self.phone.catch_up()
        if self.phone.faults.active == "cable":
            raise DeviceError("The virtual phone's cable is out.")

    def _renew(self) -> None:
        self._breaks += 1
        self.phone.faults.end("frozen-stream")

"""The virtual phone's settings."""

from dataclasses import replace
from typing import Annotated, Self

import pydantic
from pydantic import Field

from device_env.common.schema import Model, suggest
from device_env.simulator.game import typeface
from device_env.simulator.phone.device import Hardware
from device_env.simulator.phone.faults import LASTING, PASSING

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
                hint = suggest(str(name), known)
                raise ValueError(f"{name}{hint} is none of: {', '.join(known)}")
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

"""What a profile says of a line of text."""

from typing import Literal

from pydantic import Field, PositiveFloat

from device_env.common.geometry import Reach, Size
from device_env.readings.base import FormattedReading
from device_env.readings.settings import LocalPath, PlainColour


class TextSettings(FormattedReading):
    """Its `box` is as high as the digits. docs/profiles.md describes each key."""

    kind: Literal["text"]
    glyphs: LocalPath | None = None
    ink: PlainColour | None = None
    behind: PlainColour | None = None
    contrast: float = Field(100, gt=10, le=255)
    slant: float = Field(0, ge=-1, le=1)
    pitch: float | None = Field(None, gt=0.2, le=4)
    digits: int = Field(1, ge=1, le=20)
    unit: str = Field("", max_length=20)
    crowded: bool = False
    icons: tuple[Literal["left", "right"], ...] = ()
    outlined: bool = False
    plain: bool = True
    reach: tuple[Reach, Reach] = (0, 0)
    shapes: tuple[PositiveFloat, ...] = Field((), max_length=64)

    def knows_shape(self, size: Size) -> bool:
        return any(abs(size[0] / size[1] / seen - 1) < 0.02 for seen in self.shapes)

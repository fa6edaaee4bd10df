"""What every kind of reading offers: a place on the screen, named values, and a reader of them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from device_env.common.geometry import Box, Size
from device_env.common.schema import Model
from device_env.readings.notation import Format, fields_of, places_of
from device_env.readings.ocr.glyphs import DigitMasks
from device_env.readings.settings import Font, Name


@dataclass(frozen=True)
class Measurement:
    """An unknown value is None. It may be `present` on screen even so, or `clipped` by its box."""

    values: dict[str, float | None]
    present: bool = False
    clipped: bool = False


@dataclass(frozen=True)
class Assets:
    """What a game gives its readers: a picture by its path, and each font with its masks.

    A reader that has improved on a picture leaves a way to get the new one in `learned`.
    `in_order` says whether the picture being read is the next frame of the same play.
    """

    picture: Callable[[str], np.ndarray | None]
    fonts: Mapping[str, Font]
    masks: Mapping[str, DigitMasks]
    learned: dict[str, Callable[[np.ndarray | None], np.ndarray]] = field(default_factory=dict)
    in_order: Callable[[], bool] = lambda: False


class BaseReading(Model):
    """An entry under a profile's `numbers`."""

    box: Box

    @abstractmethod
    def value_names(self) -> list[str]: ...

    @abstractmethod
    def reader(self, assets: Assets) -> Callable[[np.ndarray], Measurement]:
        """It is given the game area of every frame."""

    def pictures(self) -> list[str]:
        """The paths of those that it needs, besides its fonts' masks. Any may be missing."""
        return []

    def knows_shape(self, size: Size) -> bool:
        """Whether it was learned from a game area of those proportions."""
        return False

    def font_names(self) -> list[str]:
        return []

    def decimals(self, name: str) -> int:
        """How many places that value is read to. For a timer, this gives its tick."""
        return 0

    def caption(self) -> str:
        return ", ".join(self.value_names())


class FormattedReading(BaseReading):
    """A line of text in the HUD, such as `{diamonds} / {diamonds_total}` or `{time:.1f}`."""

    format: Format

    @property
    def fields(self) -> dict[str, str]:
        return fields_of(self.format)

    def value_names(self) -> list[str]:
        return list(self.fields)

    def caption(self) -> str:
        return self.format

    def decimals(self, name: str) -> int:
        return places_of(self.fields[name])


class NamedReading(BaseReading):
    """One that gives a single value."""

    name: Name

    def value_names(self) -> list[str]:
        return [self.name]

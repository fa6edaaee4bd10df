"""What every kind of reading offers: a place on the screen, named values, and a reader of them."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from device_env.common.geometry import Box
from device_env.common.schema import Model
from device_env.readings.ocr.glyphs import DigitMasks
from device_env.readings.settings import Font


@dataclass(frozen=True)
class Measurement:
    """An unknown value is None. It may be `present` on screen even so, or `clipped` by its box."""

    values: dict[str, float | None]
    present: bool = False
    clipped: bool = False


@dataclass(frozen=True)
class Assets:
    """What a game gives its readers: a picture by its path, and each font with its masks."""

    picture: Callable[[str], np.ndarray | None]
    fonts: Mapping[str, Font]
    masks: Mapping[str, DigitMasks]


class BaseReading(Model):
    """An entry under a profile's `numbers`."""

    box: Box

    @abstractmethod
    def value_names(self) -> list[str]: ...

    @abstractmethod
    def reader(self, assets: Assets) -> Callable[[np.ndarray], Measurement]:
        """It is given the game area of every frame, and keeps no state between them."""

    def pictures(self) -> list[str]:
        """The paths of those that it needs, besides its fonts' masks. Any may be missing."""
        return []

    def font_names(self) -> list[str]:
        return []

    def decimals(self, name: str) -> int:
        """How many places that value is read to. For a timer, this gives its tick."""
        return 0

    def caption(self) -> str:
        return ", ".join(self.value_names())

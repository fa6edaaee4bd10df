"""How calibration talks to its user."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Prompter(Protocol):
    """Unless `interactive`, nobody is there, and only `say` may be called."""

    interactive: bool

    def say(self, text: str, /) -> None: ...

    def ready(self, request: str) -> bool:
        """Asks the user to do something on the phone. False if they skip it."""
        return False

    def agrees(self, question: str) -> bool:
        return False

    def name_digit(self, glyph: np.ndarray, choices: list[str]) -> str | None:
        """Shows a glyph's mask, and asks which of `choices` it is."""
        return None


@dataclass
class Unattended(Prompter):
    """A prompter with nobody to ask."""

    say: Callable[[str], None]
    interactive: bool = False

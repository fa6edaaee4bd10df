"""Keys that are held from step to step."""

from collections.abc import Set
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from device_env.common.geometry import XY, Size
from device_env.controls.base import BaseControl, direction
from device_env.controls.gestures import Gesture, Keys

# No Ctrl, Alt or system key: a profile must not be able to reach the desktop's shortcuts.
_NAMED_KEYS = ("up", "down", "left", "right", "space", "enter", "esc", "backspace", "shift")


def _key(name: object) -> str:
    key = str(name).lower()
    key = {"return": "enter", "escape": "esc"}.get(key, key)
    if not (key in _NAMED_KEYS or (len(key) == 1 and key.isascii() and key.isalnum())):
        raise ValueError(f"must be a letter, a digit or one of: {', '.join(_NAMED_KEYS)}")
    return key


Key = Annotated[str, BeforeValidator(_key)]
Chord = Annotated[
    tuple[Key, ...],
    BeforeValidator(lambda keys: keys if isinstance(keys, list | tuple) else [keys]),
    Field(min_length=1),
]


class KeysControl(BaseControl):
    """Discrete: rest, then each of `choices`. Continuous: a number for each key, down above 0."""

    needs, release = Keys, Keys()
    if_unsupported = "has no keys. Use a desktop window or a web page as --device"
    kind: Literal["keys"]
    choices: tuple[Chord, ...] = Field(min_length=1, max_length=64)

    @property
    def each_key(self) -> list[str]:
        return list(dict.fromkeys(key for chord in self.choices for key in chord))

    def sizes(self) -> tuple[int, int]:
        return len(self.choices) + 1, len(self.each_key)

    def numbers(self, index: int) -> list[float]:
        return direction(index, len(self.choices))

    def discrete(self, index: int, area: Size) -> Gesture | None:
        return Keys(self.choices[index - 1] if index else ())

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        return Keys(tuple(key for key, n in zip(self.each_key, action, strict=True) if n > 0))

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        held = gesture.held if isinstance(gesture, Keys) else ()
        return [1.0 if key in held else -1.0 for key in self.each_key]

    def number_names(self) -> list[str]:
        return self.each_key

    def from_keys(self, held: Set[str], way: XY, area: Size) -> Gesture | None:
        return Keys(tuple(held))

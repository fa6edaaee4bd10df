"""Keys that are held from step to step, or tapped."""

from collections.abc import Set
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from device_env.common.geometry import XY, Size
from device_env.controls.base import BaseControl, direction
from device_env.controls.gestures import Gesture, Keys, KeyTap, keys_of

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

    if_unsupported = "has no keys that can be held. Install scrcpy, or use another --device"
    kind: Literal["keys"]
    choices: tuple[Chord, ...] = Field(min_length=1, max_length=64)
    tapped: bool = False
    rest: bool = True

    @property
    def needs(self) -> type[Gesture]:  # type: ignore[override]
        """`input` can press only one key at a time."""
        return KeyTap if self.tapped and all(len(keys) == 1 for keys in self.choices) else Keys

    @property
    def release(self) -> Gesture | None:  # type: ignore[override]
        return None if self.tapped else Keys()

    @property
    def can_rest(self) -> bool:
        return self.rest

    @property
    def each_key(self) -> list[str]:
        return list(dict.fromkeys(key for chord in self.choices for key in chord))

    def sizes(self) -> tuple[int, int]:
        return len(self.choices) + self.rest, len(self.each_key)

    def numbers(self, index: int) -> list[float]:
        return direction(index + 1 - self.rest, len(self.choices))

    def discrete(self, index: int, area: Size) -> Gesture | None:
        return self._gesture(self.choices[index - self.rest] if index >= self.rest else ())

    def continuous(self, action: list[float], area: Size) -> Gesture | None:
        pairs = zip(self.each_key, action, strict=True)
        return self._gesture(tuple(key for key, n in pairs if n > 0))

    def action_for(self, gesture: Gesture | None, area: Size) -> list[float] | None:
        held = keys_of(gesture)
        return [1.0 if key in held else -1.0 for key in self.each_key]

    def number_names(self) -> list[str]:
        return self.each_key

    def from_keys(self, held: Set[str], way: XY, area: Size) -> Gesture | None:
        return self._gesture(tuple(held))

    def _gesture(self, keys: tuple[str, ...]) -> Gesture | None:
        if not self.tapped:
            return Keys(keys)
        return KeyTap(keys) if keys else None

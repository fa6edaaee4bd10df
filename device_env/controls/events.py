"""Turns gestures into touches and keys, each at its own time."""

from collections.abc import Callable
from dataclasses import dataclass

from device_env.common.geometry import XY
from device_env.controls.gestures import (
    Fingers,
    Gesture,
    Hold,
    Keys,
    KeyTap,
    Lift,
    Press,
    Swipe,
    Tap,
)
from device_env.controls.touches import Phase


@dataclass(frozen=True)
class TouchEvent:
    """`at` is in the device's own coordinates."""

    phase: Phase
    at: XY
    finger: int = 0


@dataclass(frozen=True)
class KeyEvent:
    """`key` is named as in a profile."""

    key: str
    down: bool


InputEvent = TouchEvent | KeyEvent
Timed = tuple[float, InputEvent]  # with its time on the device's clock, in seconds


class EventPlanner:
    """Remembers what is held. Keys are held apart from fingers, so neither lets go of the other.

    A tap lasts `tap_s`, since a game that polls its input misses a shorter one. A stick is moved
    `stick_s` after its finger has come down.
    """

    def __init__(self, tap_s: float, moves_per_s: float, stick_s: float = 0) -> None:
        self._tap_s, self._moves_per_s, self._stick_s = tap_s, moves_per_s, stick_s
        self.forget()

    def forget(self) -> None:
        self._fingers: dict[int, XY] = {}
        self._keys: tuple[str, ...] = ()

    def release_all(self) -> list[InputEvent]:
        return [*self._place({}), *self._hold(())]

    def plan(self, gesture: Gesture, place: Callable[[XY], XY], now_s: float) -> list[Timed]:
        """`place` gives the device's coordinates of a point of the game area."""
        first: list[InputEvent] = []
        later: list[Timed] = []
        match gesture:
            case Keys(held):
                first = self._hold(held)
            case KeyTap(keys):
                first = [*self._hold(()), *self._hold(keys)]
                later = [(now_s + self._tap_s, event) for event in self._hold(())]
            case Fingers(points, starts):
                wanted = {n: place(at) for n, at in enumerate(points) if at}
                origins = {n: place(at) for n, at in enumerate(starts) if at and n in wanted}
                return self._held_at(wanted, origins, now_s)
            case Hold(centre, at, anew):
                first = self._place({}) if anew and self._fingers.get(0) != place(at) else []
                later = self._held_at({0: place(at)}, {0: place(centre)}, now_s)
            case Lift():
                first = self._place({})
            case Tap(at):
                first, later = self._stroke(place(at), place(at), now_s, self._tap_s)
            case Press(at, duration_ms):
                first, later = self._stroke(place(at), place(at), now_s, duration_ms / 1000)
            case Swipe(start, end, duration_ms):
                first, later = self._stroke(place(start), place(end), now_s, duration_ms / 1000)
        return [*((now_s, event) for event in first), *later]

    def _held_at(self, wanted: dict[int, XY], origins: dict[int, XY], now_s: float) -> list[Timed]:
        new = {n: at for n, at in origins.items() if n not in self._fingers}
        first, then = self._place(wanted | new), self._place(wanted)
        return [*((now_s, e) for e in first), *((now_s + self._stick_s, e) for e in then)]

    def _place(self, fingers: dict[int, XY]) -> list[InputEvent]:
        before, self._fingers = self._fingers, fingers
        lifted = [TouchEvent("up", at, n) for n, at in before.items() if n not in fingers]
        changed = {n: at for n, at in fingers.items() if at != before.get(n)}
        placed = [TouchEvent("move" if n in before else "down", at, n) for n, at in changed.items()]
        return [*lifted, *placed]

    def _hold(self, keys: tuple[str, ...]) -> list[InputEvent]:
        before, self._keys = self._keys, tuple(dict.fromkeys(keys))
        released = [KeyEvent(key, False) for key in before if key not in keys]
        return [*released, *(KeyEvent(key, True) for key in self._keys if key not in before)]

    def _stroke(
        self, start: XY, end: XY, start_s: float, duration_s: float
    ) -> tuple[list[InputEvent], list[Timed]]:
        moves = 0 if start == end else max(2, round(duration_s * self._moves_per_s))
        events: list[Timed] = [(start_s, TouchEvent("down", start))]
        for share in ((i + 1) / moves for i in range(moves)):
            x, y = (a + (b - a) * share for a, b in zip(start, end, strict=True))
            events.append((start_s + share * duration_s, TouchEvent("move", (x, y))))
        return self._place({}), [*events, (start_s + duration_s, TouchEvent("up", end))]

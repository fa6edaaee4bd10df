"""A person's finger over time, and the gesture that it made within one step."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from device_env.common.geometry import XY
from device_env.controls.gestures import Gesture, Hold, Lift, Press, Swipe, Tap

Phase = Literal["down", "move", "up"]
_LONGEST_PRESS_S = 11


@dataclass(frozen=True)
class Touch:
    """`at` is in shares of the game area."""

    time_s: float
    phase: Phase
    at: XY


@dataclass
class Strokes:
    """Each stroke is one finger's touches from down to up, or until now."""

    _strokes: list[list[Touch]] = field(default_factory=list)
    _held_over: list[Touch] | None = None

    def add(self, touch: Touch) -> None:
        if touch.phase == "down":
            self._strokes.append([touch])
        elif self._strokes and self._strokes[-1][-1].phase != "up":
            self._strokes[-1].append(touch)

    def forget(self, before_s: float) -> None:
        while len(self._strokes) > 1 and self._strokes[1][0].time_s <= before_s:
            del self._strokes[0]

    def gesture(
        self, kind: type[Gesture], start_s: float, end_s: float, live: bool = False
    ) -> Gesture | None:
        """What the finger did after `start_s` and up to `end_s`, as a gesture of that kind.

        A drag that outlasts a step is a swipe in each, and a quicker one is not split. A press
        belongs to the step that it began in, unless it is passed on `live`, when its length is
        known only at its end.
        """
        first = max(bisect_right(self._strokes, start_s, key=lambda s: s[0].time_s) - 1, 0)
        last = bisect_right(self._strokes, end_s, key=lambda s: s[0].time_s)
        strokes = [s for s in self._strokes[first:last] if not _lifted(s, start_s)]
        if kind is Hold:
            # A touch that is over within the step is held for that step, rather than lost.
            held = strokes and (not _lifted(strokes[-1], end_s) or strokes[-1][0].time_s > start_s)
            return Hold(strokes[-1][0].at, _at(strokes[-1], end_s)) if held else Lift()
        if kind is Swipe:
            spans = self._live_span if live else _span
            parts = [(s, *span) for s in strokes if (span := spans(s, start_s, end_s))]
            if not parts:
                return None
            moves = [(_at(s, since_s), _at(s, until_s)) for s, since_s, until_s in parts]
            x, y = (moves[0][0][i] + sum(b[i] - a[i] for a, b in moves) for i in (0, 1))
            return Swipe(moves[0][0], (x, y), max(1, round(1000 * (parts[-1][2] - parts[0][1]))))
        for stroke in strokes:
            if kind is Tap and stroke[0].time_s > start_s:
                return Tap(stroke[0].at)
            ended = stroke[-1].phase == "up"
            if kind is Press and ended and start_s < stroke[-live].time_s <= end_s:
                return Press(stroke[0].at, round(1000 * (stroke[-1].time_s - stroke[0].time_s)))
        return None

    def _live_span(
        self, stroke: list[Touch], start_s: float, end_s: float
    ) -> tuple[float, float] | None:
        """A stroke that has only begun may yet be a flick, and is kept for the next step."""
        down_s, last_s = stroke[0].time_s, min(end_s, stroke[-1].time_s)
        if down_s > start_s and stroke[-1].phase != "up":
            self._held_over = stroke
            return None
        if stroke is self._held_over:
            self._held_over = None
            return down_s, last_s
        return max(start_s, down_s), last_s


class StoredStrokes:
    """`Strokes` of a whole recording, read as they are needed and forgotten after."""

    def __init__(self, touches: Iterator[Touch]) -> None:
        self._touches, self._strokes = touches, Strokes()
        self._newest = next(touches, None)

    def gesture(self, kind: type[Gesture], start_s: float, end_s: float) -> Gesture | None:
        """Steps must come in order. It reads ahead, since a press needs its length."""
        while (touch := self._newest) and touch.time_s <= end_s + _LONGEST_PRESS_S:
            self._strokes.add(touch)
            self._newest = next(self._touches, None)
        self._strokes.forget(start_s)
        return self._strokes.gesture(kind, start_s, end_s)


def _span(stroke: list[Touch], start_s: float, end_s: float) -> tuple[float, float] | None:
    """The part of a stroke that is this step's swipe. Half a flick would pass for rest."""
    down_s, last_s = stroke[0].time_s, stroke[-1].time_s
    if stroke[-1].phase == "up" and last_s - down_s < end_s - start_s:
        return (down_s, last_s) if start_s < (down_s + last_s) / 2 <= end_s else None
    return max(start_s, down_s), min(end_s, last_s)


def _lifted(stroke: list[Touch], by_s: float) -> bool:
    return stroke[-1].phase == "up" and stroke[-1].time_s <= by_s


def _at(stroke: list[Touch], time_s: float) -> XY:
    return stroke[max(bisect_right(stroke, time_s, key=lambda touch: touch.time_s) - 1, 0)].at

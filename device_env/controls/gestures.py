"""What can be done to a device. Points are shares of the game area's width and height."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import zip_longest

from device_env.common.geometry import XY


@dataclass(frozen=True)
class Tap:
    at: XY


@dataclass(frozen=True)
class Press:
    at: XY
    duration_ms: int


@dataclass(frozen=True)
class Hold:
    """A joystick: the finger comes down at `centre` if it is up, moves to `at`, and stays there.

    With `anew`, a finger that is down elsewhere is lifted first, as from one button to another.
    """

    centre: XY
    at: XY
    anew: bool = False


@dataclass(frozen=True)
class Lift:
    """Lets go of a `Hold`."""


@dataclass(frozen=True)
class Swipe:
    start: XY
    end: XY
    duration_ms: int


@dataclass(frozen=True)
class Tilt:
    """The downhill pull along the screen in m/s2. It lasts until the next tilt."""

    right: float
    down: float


@dataclass(frozen=True)
class Keys:
    """The keys that are down from now on; any others are let go."""

    held: tuple[str, ...] = ()


@dataclass(frozen=True)
class KeyTap:
    """Keys that go down together, and up again at once."""

    keys: tuple[str, ...]


@dataclass(frozen=True)
class Fingers:
    """Where each finger is down from now on. One that is None, or is left out, is lifted.

    One that is up comes down at its place in `starts`, if it has one, and then moves.
    """

    at: tuple[XY | None, ...] = ()
    starts: tuple[XY | None, ...] = ()


Gesture = Tap | Press | Hold | Lift | Swipe | Tilt | Keys | KeyTap | Fingers
ONE_FINGER = (Tap, Press, Hold, Lift, Swipe)


def paths(gesture: Gesture | None) -> list[tuple[XY, XY]]:
    """Where each of its fingers comes down, and where it ends."""
    match gesture:
        case Tap(at) | Press(at):
            return [(at, at)]
        case Swipe(start, end) | Hold(start, end):
            return [(start, end)]
        case Fingers(points, starts):
            return [(start or at, at) for at, start in zip_longest(points, starts) if at]
    return []


def keys_of(gesture: Gesture | None) -> tuple[str, ...]:
    match gesture:
        case Keys(keys) | KeyTap(keys):
            return keys
    return ()


def mapped(gesture: Gesture, to: Callable[[XY], XY]) -> Gesture:
    """With each of its points moved."""
    match gesture:
        case Tap(at) | Press(at):
            return replace(gesture, at=to(at))
        case Swipe(start, end):
            return replace(gesture, start=to(start), end=to(end))
        case Hold(centre, at):
            return replace(gesture, centre=to(centre), at=to(at))
        case Fingers(points, starts):
            return Fingers(*(tuple(at and to(at) for at in part) for part in (points, starts)))
    return gesture

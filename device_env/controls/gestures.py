"""What can be done to a phone. Points are shares of the game area's width and height."""

from dataclasses import dataclass

XY = tuple[float, float]


@dataclass(frozen=True)
class Tap:
    at: XY


@dataclass(frozen=True)
class Press:
    at: XY
    duration_ms: int


@dataclass(frozen=True)
class Hold:
    """A joystick: the finger comes down at `centre` if it is up, moves to `at`, and stays there."""

    centre: XY
    at: XY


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


Gesture = Tap | Press | Hold | Lift | Swipe | Tilt | Keys

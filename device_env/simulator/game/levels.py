"""The five courses of the practice game."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

XY = tuple[float, float]
Disc = tuple[float, float, float]
Capsule = tuple[float, float, float, float, float]

DIAMONDS = 7
PLAZA: Capsule = (-2.5, 0.0, 2.5, 0.0, 3.4)
_PORTAL_ISLAND_RADIUS = 1.9
_FIRST_DIAMOND_AT = 3.0


@dataclass(frozen=True)
class Level:
    """A causeway over lava, from a wide plaza where the ball starts to a portal."""

    route: tuple[XY, ...]
    half_width: float
    drag_per_s: float
    boulders: tuple[Disc, ...]

    @property
    def portal(self) -> XY:
        return self.route[-1]

    @cached_property
    def ground(self) -> tuple[Capsule, ...]:
        """Segments with a radius; their union is solid."""
        causeway = [(*a, *b, self.half_width) for a, b in pairwise(self.route)]
        return (PLAZA, *causeway, (*self.portal, *self.portal, _PORTAL_ISLAND_RADIUS))

    @cached_property
    def length(self) -> float:
        return sum(math.dist(a, b) for a, b in pairwise(self.route))

    @cached_property
    def diamonds(self) -> tuple[XY, ...]:
        gap = (self.length - _FIRST_DIAMOND_AT) / DIAMONDS
        return tuple(self.along(_FIRST_DIAMOND_AT + gap * i) for i in range(DIAMONDS))

    def along(self, distance: float) -> XY:
        """The point of the route that lies `distance` from its start."""
        for a, b in pairwise(self.route):
            share = distance / math.dist(a, b)
            if share <= 1:
                return a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share
            distance -= math.dist(a, b)
        return self.portal

    def supports(self, x: float, y: float) -> bool:
        return any(inset(capsule, x, y) >= 0 for capsule in self.ground)


def inset(capsule: Capsule, x: float, y: float) -> float:
    """How far inside the capsule's edge a point lies; negative outside."""
    ax, ay, bx, by, radius = capsule
    dx, dy = bx - ax, by - ay
    share = ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy or 1.0)
    share = 0.0 if share < 0 else 1.0 if share > 1 else share
    return radius - math.hypot(x - ax - dx * share, y - ay - dy * share)


_PLAZA_BOULDERS = ((-5.0, 2.1, 0.5), (5.3, -1.7, 0.45))

LEVELS = {
    1: Level(
        route=((0, 0), (0, 7), (6, 8), (6.5, 13.5), (0.5, 15), (0, 19.5)),
        half_width=1.2,
        drag_per_s=1.2,
        boulders=_PLAZA_BOULDERS,
    ),
    2: Level(
        route=((0, 0), (0, 6.5), (-6, 8), (-7, 13.5), (-1, 15), (4, 14), (5.5, 20)),
        half_width=1.1,
        drag_per_s=1.15,
        boulders=(*_PLAZA_BOULDERS, (-7.4, 10.6, 0.35)),
    ),
    3: Level(
        route=((0, 0), (0, 7), (5, 9.5), (10, 7), (13, 11), (9, 15), (3, 15.5), (2, 20.5)),
        half_width=1.0,
        drag_per_s=1.1,
        boulders=(*_PLAZA_BOULDERS, (7.2, 7.4, 0.35), (6, 16.1, 0.35)),
    ),
    4: Level(
        route=(
            (0, 0), (0, 7), (-5, 10), (-9, 6), (-13, 9), (-12, 15), (-6, 16), (-1, 14), (2, 19),
        ),
        half_width=0.85,
        drag_per_s=1.0,
        boulders=(*_PLAZA_BOULDERS, (-13.3, 12.1, 0.3), (-3.2, 15.7, 0.3)),
    ),
    5: Level(
        route=(
            (0, 0), (0, 6), (4, 9), (8, 5.5), (12, 9), (11, 14), (5, 13.5), (0, 12), (-4, 15),
            (0, 19), (-2, 23),
        ),
        half_width=0.68,
        drag_per_s=0.85,
        boulders=(*_PLAZA_BOULDERS, (12.25, 11.6, 0.3), (2.3, 13.5, 0.3)),
    ),
}  # fmt: skip

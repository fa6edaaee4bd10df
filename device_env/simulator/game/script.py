"""A player that reads the true state, for tests, benchmarks and demonstrations."""

import math
from functools import cache

import numpy as np

from device_env.simulator.game.levels import PLAZA, Level
from device_env.simulator.game.world import World

_SPACING = 0.1
_CONTENT_BELOW = 0.45  # half of what one swipe adds to the ball's speed


def wanted_push(world: World) -> tuple[float, float] | None:
    """The push along the screen (right, down) that keeps the ball on course, or None to coast."""
    route = _route_points(world.level)
    nearest = int(np.hypot(route[:, 0] - world.x, route[:, 1] - world.y).argmin())
    lookahead = 1.3 * world.level.half_width
    goal_x, goal_y = world.level.along(nearest * _SPACING + lookahead)
    if world.y < PLAZA[4] - 0.4 and abs(world.x) > world.level.half_width:
        goal_y = min(goal_y, PLAZA[4] - 1.6)  # lines up with the causeway, not cutting its corner
    distance = max(math.hypot(goal_x - world.x, goal_y - world.y), 1e-6)
    speed = 2.2 * world.level.half_width
    right = speed * (goal_x - world.x) / distance - world.vx
    away = speed * (goal_y - world.y) / distance - world.vy
    return (right, -away) if math.hypot(right, away) > _CONTENT_BELOW else None


@cache
def _route_points(level: Level) -> np.ndarray:
    return np.array([level.along(d) for d in np.arange(0, level.length, _SPACING).tolist()])

"""One attempt at a level: a ball with inertia, and the camera that follows it."""

import math
import random
from typing import Literal

from device_env.simulator.game.levels import PLAZA, Level, inset

TICK_S = 1 / 60
BALL_RADIUS = 0.36
PORTAL_RADIUS = 0.85
_PICKUP_RADIUS = 0.8
_START_CLEARANCE = 0.9
_CAMERA_LAG_S = 0.25
_BOUNCE = 0.5
_GRAVITY = 14.0
_ENDING_S = 0.35


class World:
    """The true state. `fate` is set when the ball leaves the ground; `over` follows it."""

    def __init__(self, level: Level, rng: random.Random) -> None:
        self.level = level
        self.x, self.y = _random_start(level, rng)
        self.z = self.vx = self.vy = 0.0
        self.camera_x, self.camera_y = self.x, self.y
        self.remaining = list(level.diamonds)
        self.ticks = 0
        self.fate: Literal["success", "fail"] | None = None
        self._since_fate_s = 0.0

    @property
    def gathered(self) -> int:
        return len(self.level.diamonds) - len(self.remaining)

    @property
    def tenths(self) -> int:
        """What the timer shows, in tenths of a second."""
        return self.ticks // 6

    @property
    def over(self) -> bool:
        return self._since_fate_s >= _ENDING_S

    def push(self, dvx: float, dvy: float) -> None:
        if self.fate is None:
            self.vx += dvx
            self.vy += dvy

    def tick(self) -> None:
        self.ticks += 1
        keep = 1 - self.level.drag_per_s * TICK_S
        self.vx *= keep
        self.vy *= keep
        self.x += self.vx * TICK_S
        self.y += self.vy * TICK_S
        self.camera_x += (self.x - self.camera_x) * TICK_S / _CAMERA_LAG_S
        self.camera_y += (self.y - self.camera_y) * TICK_S / _CAMERA_LAG_S
        if self.fate is None:
            self._roll()
            return
        self._since_fate_s += TICK_S
        if self.fate == "fail":
            self.z = -_GRAVITY * self._since_fate_s**2 / 2
        else:
            self.vx = 8 * (self.level.portal[0] - self.x)
            self.vy = 8 * (self.level.portal[1] - self.y)
            self.z = _GRAVITY * self._since_fate_s**2

    def _roll(self) -> None:
        here = (self.x, self.y)
        self.remaining = [d for d in self.remaining if math.dist(d, here) > _PICKUP_RADIUS]
        for bx, by, radius in self.level.boulders:
            gap = math.dist((bx, by), here)
            if 0 < gap < radius + BALL_RADIUS:
                nx, ny = (self.x - bx) / gap, (self.y - by) / gap
                self.x, self.y = bx + nx * (radius + BALL_RADIUS), by + ny * (radius + BALL_RADIUS)
                inward = min(0.0, self.vx * nx + self.vy * ny) * (1 + _BOUNCE)
                self.push(-inward * nx, -inward * ny)
        if math.dist(self.level.portal, here) < PORTAL_RADIUS:
            self.fate = "success"
        elif not self.level.supports(*here):
            self.fate = "fail"


def _random_start(level: Level, rng: random.Random) -> tuple[float, float]:
    while True:
        spot = rng.uniform(-6, 6), rng.uniform(-4, 4)
        clear = all(math.dist(spot, b[:2]) > b[2] + 2 * BALL_RADIUS for b in level.boulders)
        off_diamond = math.dist(spot, level.diamonds[0]) > _PICKUP_RADIUS + 0.2
        if clear and off_diamond and inset(PLAZA, *spot) > _START_CLEARANCE:
            return spot

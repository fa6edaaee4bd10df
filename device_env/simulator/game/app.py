"""The practice game as an app: its screens, and what touches and tilt do on each."""

import math
import random

import numpy as np

from device_env.simulator.game import overlay
from device_env.simulator.game.levels import LEVELS
from device_env.simulator.game.scene import scene_for
from device_env.simulator.game.world import TICK_S, World

# A drag over the screen's whole height changes the ball's speed by this much.
PUSH_PER_HEIGHT = 6.0
_FULL_PUSH_SPEED = 0.75  # screen heights a second; a slower drag pushes less
_TAP_PUSH = 0.9
_TAP_SLOP = 0.02
_TILT_GAIN = 0.9
# A finger that comes down this near the left edge is a joystick, and pushes while it is held.
_STICK_ZONE = 0.32
_STICK_REACH, _STICK_GAIN = 0.12, 4.4


class PracticeGame:
    """Roll the ball to the portal. Touches are in screen heights from the top left corner."""

    package = "org.ballomaagent.practice"
    screen: str

    def __init__(self, level: int = 1, seed: int | None = None, font: str | None = None) -> None:
        self._first_level, self._font = level, font
        self.launch(seed)

    def launch(self, seed: int | None) -> None:
        """Starts afresh. The same seed and input give the same pictures."""
        self._rng = random.Random(seed)
        self._animation_s = self._rng.uniform(0, 100)
        self._finger: tuple[float, float, float] | None = None
        self._stick: tuple[float, float] | None = None
        self._travel = 0.0
        self.relaunch()

    def relaunch(self) -> None:
        self._finger, self._pull = None, (0.0, 0.0)
        self._begin(self._first_level)

    def choose_level(self, level: int) -> None:
        self._first_level = level
        self._begin(level)

    def tick(self) -> None:
        self._animation_s += TICK_S
        if self.screen != "playing":
            return
        self.world.push(self._pull[0] * _TILT_GAIN * TICK_S, -self._pull[1] * _TILT_GAIN * TICK_S)
        if self._stick and self._finger:
            reach = [(self._finger[i] - self._stick[i]) / _STICK_REACH for i in (0, 1)]
            gain = _STICK_GAIN * TICK_S / max(1.0, math.hypot(*reach))
            self.world.push(reach[0] * gain, -reach[1] * gain)
        self.world.tick()
        if self.world.over and self.world.fate:
            self.screen = self.world.fate

    def touch(self, phase: str, x: float, y: float, time_s: float, aspect: float) -> None:
        """`phase` is down, move or up; `aspect` is the window's width over its height."""
        if phase == "down":
            self._finger, self._travel = (x, y, time_s), 0.0
            self._stick = (x, y) if x < _STICK_ZONE else None
            return
        if self._finger is None:
            return
        dx, dy = x - self._finger[0], y - self._finger[1]
        speed = math.hypot(dx, dy) / max(time_s - self._finger[2], 1e-3)
        self._travel += math.hypot(dx, dy)
        self._finger = (x, y, time_s) if phase == "move" else None
        if self.screen == "playing" and not self._stick:
            gain = PUSH_PER_HEIGHT * min(1.0, 0.4 + 0.6 * speed / _FULL_PUSH_SPEED)
            self.world.push(gain * dx, -gain * dy)
        if phase == "up" and self._travel < _TAP_SLOP:
            self._tap(x, y, aspect)

    def tilt(self, right: float, down: float) -> None:
        """The downhill pull along the screen, in m/s2."""
        self._pull = (right, down)

    def draw(self, width: int, height: int) -> np.ndarray:
        image = scene_for(self.level, width, height).draw(self.world, self._animation_s)
        if self.screen in ("playing", "pause"):
            total = len(self.world.level.diamonds)
            overlay.draw_hud(image, self.world.gathered, total, self.world.tenths, self._font)
        if self.screen != "playing":
            overlay.draw_menu(image, self.screen, self.level, self.world.gathered)
        return image

    def _begin(self, level: int) -> None:
        self.level = level
        self.world = World(LEVELS[level], self._rng)
        self.screen = "playing"

    def _tap(self, x: float, y: float, aspect: float) -> None:
        match overlay.button_at(self.screen, x, y, aspect):
            case "pause":
                self.screen = "pause"
            case "resume":
                self.screen = "playing"
            case "restart":
                self._begin(self.level)
            case "next":
                self._begin(self.level % len(LEVELS) + 1)
            case None if self.screen == "playing" and not self._stick:
                dx, dy = x - aspect / 2, 0.5 - y
                reach = max(math.hypot(dx, dy), 0.1)
                self.world.push(_TAP_PUSH * dx / reach, _TAP_PUSH * dy / reach)

"""Helpers that tests of several packages share."""

import csv
import json
import time
from pathlib import Path

import cv2
import numpy as np

from device_env import make
from device_env.capture import Frame
from device_env.geometry import size_of
from device_env.sight import Eyes

ROOT = Path(__file__).resolve().parent.parent
REAL = ROOT.parent / "shared" / "real"
FIXTURES = ROOT / "tests" / "fixtures"


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def csv_rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def jpeg(image, quality):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 1)


def at_height(image, height):
    size = (round(image.shape[1] * height / image.shape[0]), height)
    shrinking = height < image.shape[0]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC)


def see(eyes: Eyes, image):
    eyes.forget()
    return eyes.see(Frame(image, 0, size_of(image))).reading


def virtual_env(**settings):
    """An environment on the in-process phone, and the game's true state."""
    env = make.open_env(*make.resolve(make.EnvSettings(device="virtual", **settings)))
    return env, env.player.device.source.game


def finish_episode(env, act):
    """Steps to the episode's end. Returns each step's (reward, terminated, truncated, info)."""
    steps = []
    while not (steps and (steps[-1][1] or steps[-1][2])):
        steps.append(env.step(act())[1:])
    return steps


class RealBalloma:
    """An app that shows the real screens: play, until some swipes, and then the fail screen.

    No picture of the real pause menu exists, so its own is the dimmed level with a peach disc.
    """

    package = "net.blackriverstudios.balloma"

    def __init__(self, swipes_to_fail=4, has_pause_menu=False):
        self._pictures = {
            "playing": cv2.imread(str(REAL / "balloma/playing_a20.png"))[:, 53:],
            "fail": cv2.imread(str(REAL / "balloma/fail_s8.png")),
        }
        self._pictures["pause"] = cv2.circle(
            self._pictures["playing"] // 3, (1507 - 168, 276), 26, (154, 209, 255), 12
        )
        self._swipes_to_fail, self._has_pause_menu = swipes_to_fail, has_pause_menu
        self.screen, self.swipes, self.restarts, self.stray_touches = "playing", 0, 0, 0

    def tick(self):
        pass

    def tilt(self, right, down):
        pass

    def touch(self, phase, x, y, time_s, aspect):
        if phase == "down":
            self._down = (x, y)
        if phase != "up":
            return
        tap = (x, y) == self._down
        if self.screen == "playing" and not tap:
            self.swipes += 1
            self.screen = "fail" if self.swipes >= self._swipes_to_fail else "playing"
        elif self.screen == "playing":
            if self._has_pause_menu and np.hypot(aspect - 0.133 - x, 0.13 - y) < 0.058:
                self.screen = "pause"
        elif tap and self._on_restart(x, y, aspect):
            self.screen, self.swipes, self.restarts = "playing", 0, self.restarts + 1
        elif tap or self._down[1] > 0.6:  # a swipe already on its way is harmless above the buttons
            self.stray_touches += 1

    def draw(self, width, height):
        return cv2.resize(
            self._pictures[self.screen], (width, height), interpolation=cv2.INTER_AREA
        )

    def _on_restart(self, x, y, aspect):
        if self.screen == "pause":
            return np.hypot(aspect - 0.233 - x, 0.383 - y) < 0.05
        return 410 < x / aspect * 2960 < 860 and 865 < y * 1440 < 1285


def eventually(condition, timeout_s=15):
    """Waits for something that another thread or process brings about, and returns it."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result

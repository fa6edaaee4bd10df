"""Helpers that tests of several packages share."""

import csv
import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections import deque
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import adbutils
import cv2
import numpy as np

from balloma_agent.rollout.driver import Logger
from balloma_agent.rollout.step import Step
from device_env import make
from device_env.common.frame import Frame
from device_env.common.geometry import size_of
from device_env.profiles.games import BUILT_IN, load_game
from device_env.simulator.game.app import PracticeGame
from device_env.step_info import StepInfo
from device_env.vision.perception import Perception

ROOT = Path(__file__).resolve().parent.parent
REAL = ROOT.parent / "shared" / "real"
FIXTURES = ROOT / "tests" / "fixtures"
ADB_ALONE = dict.fromkeys(("ADB_MDNS", "ADB_EMU", "ADB_USB", "ADB_LOCAL_TRANSPORT_MAX_PORT"), "0")
# For `ray start`: a token, and no question to the network. A proxy with no host fails at once.
RAY_ALONE = {
    "RAY_AUTH_MODE": "token", "RAY_USAGE_STATS_ENABLED": "0", "RAY_worker_niceness": "0",
    "http_proxy": "http://", "no_proxy": "", "NO_PROXY": "",
}  # fmt: skip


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


def see(perception: Perception, image):
    perception.forget()
    return perception.see(Frame(image, 0, size_of(image))).reading


def virtual_env(**settings):
    """An environment on the in-process phone, and the game's true state."""
    env = make.open_env(*make.resolve(make.EnvSettings(device="virtual", **settings)))
    return env, env.navigator.device.source.game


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
        self._drawn = {}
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
        picture = self._pictures[self.screen]
        if self._drawn.get((width, height), [None])[0] is not picture:
            sized = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
            self._drawn[width, height] = picture, sized
        return self._drawn[width, height][1].copy()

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


def system_font(name):
    folders = (Path("/usr/share/fonts"), Path("/Library/Fonts"), Path("C:/Windows/Fonts"))
    return next((str(path) for folder in folders for path in folder.rglob(f"{name}.ttf")), None)


@contextmanager
def private_x_server():
    """Yields its name, for DISPLAY."""
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        "800x600x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def neverball_program():
    return shutil.which("neverball") or shutil.which("neverball", path="/usr/games")


@contextmanager
def running_neverball(level, size=(480, 270)):
    """Opens a level of the easy set on DISPLAY, with settings of its own, and waits for it."""
    from device_env.backends.desktop.backend import open_windows
    from device_env.backends.desktop.windows import titled

    with tempfile.TemporaryDirectory() as home:
        settings = Path(home, ".neverball", "neverballrc")
        settings.parent.mkdir()
        plain = "".join(
            f"{key} 0\n" for key in ("fullscreen", "reflection", "shadow", "background", "aniso")
        )
        settings.write_text(f"width {size[0]}\nheight {size[1]}\nplayer agent\n{plain}")
        command = [neverball_program(), "-l", f"/usr/share/games/neverball/map-easy/{level}.sol"]
        env = {
            **os.environ,
            "HOME": home,
            "SDL_AUDIODRIVER": "dummy",
            "LANG": "C",
            "LANGUAGE": "en",
        }
        windows = open_windows()
        with subprocess.Popen(
            command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as game:
            try:
                eventually(lambda: titled(windows.visible(), "Neverball"), 60)
                yield game
            finally:
                game.kill()
                windows.close()


def somewhere_in_play(frame, rng, font=None):
    """The practice game at a random place and time of a random level, and its true numbers."""
    game = PracticeGame(1 + frame % 5, frame, font)
    world = game.world
    x, y = world.level.along(rng.uniform(0, world.level.length))
    world.x, world.y = world.camera_x, world.camera_y = x + rng.uniform(-2, 2), y
    world.ticks, world.remaining = rng.randrange(5900), world.remaining[rng.randrange(8) :]
    return game, {"diamonds": world.gathered, "diamonds_total": 7, "time": world.tenths / 10}


def bare_profile(name="bare"):
    """The practice profile without its pictures, in the working folder."""
    Path("templates", name).mkdir(parents=True)
    shutil.copy(BUILT_IN / "practice/profile.yaml", Path("templates", name))
    return load_game(name)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class PrivateAdb:
    """A real adb server that looks for no USB phone, emulator or network phone."""

    def __init__(self, home, program=None):
        self._program = program or shutil.which("adb") or adbutils.adb_path()
        self._home, self.port = str(home), free_port()

    def start(self):
        self._server = subprocess.Popen(
            [self._program, "-P", str(self.port), "server", "nodaemon"],
            env={**os.environ, **ADB_ALONE, "HOME": self._home, "ANDROID_USER_HOME": self._home},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        eventually(listens)

    def connect(self, serial):
        client = adbutils.AdbClient("127.0.0.1", self.port, socket_timeout=20)
        client.connect(serial)
        eventually(lambda: any(p.serial == serial and p.state == "device" for p in client.list()))

    def stop(self):
        self._server.kill()
        self._server.wait()


class EachStep(Logger):
    def __init__(self, call):
        self.log_step = call


def made_up_step(index, episode_return, last, outcome="time", **fields):
    info = StepInfo(None, outcome if last else None, 0)
    return Step(1, index, 0, episode_return, False, last, info, **fields)


class Spy:
    """Notes when each step began and ended, and which of those an agent's replay was given.

    Times are the virtual phone's: its fast clock, or else `time.monotonic`.
    """

    def __init__(self):
        self.steps, self.stored = [], []

    @contextmanager
    def watching(self):
        from agents.buffers.replay import Replay
        from device_env.env import GameEnv

        step, add, recent = GameEnv.advance, Replay.add, deque(maxlen=200)

        def spied_step(env, action):
            device, before = env.navigator.device, env.snapshot.frame.time_s
            offset_s = time.monotonic() - device.clock.now() if device.real_time else 0
            result = step(env, action)
            times = before + offset_s, env.snapshot.frame.time_s + offset_s
            if not device.capabilities.live:
                return result
            recent.append((result[0], times))
            if not result[4].broken:
                self.steps.append(times)
            return result

        def spied_add(replay, transition):
            if not recent:  # a demonstration
                return add(replay, transition)
            self.stored.append(
                next(t for o, t in reversed(recent) if o is transition.next_observation)
            )
            add(replay, transition)

        with (
            mock.patch.object(GameEnv, "advance", spied_step),
            mock.patch.object(Replay, "add", spied_add),
        ):
            yield self


def spanning(transitions, faults):
    """Those that overlap a fault, each with its kind and its times from that fault's start."""
    times = np.array(transitions).reshape(-1, 2)
    return [
        (
            fault.kind,
            *(row - fault.start_s).round(2).tolist(),
            round(fault.end_s - fault.start_s, 2),
        )
        for fault in faults
        for row in times[(times[:, 0] < fault.end_s - 1e-6) & (times[:, 1] > fault.start_s + 1e-6)]
    ]


def check_whole_log(path):
    """Returns the rows, of which none may be torn, doubled or out of its place."""
    rows = csv_rows(path)
    assert Path(path).read_bytes().endswith(b"\n")
    assert all(None not in row and None not in row.values() for row in rows)
    places = [(0, -1), *((int(row["episode"]), int(row["step"])) for row in rows)]
    for (episode, step), following in itertools.pairwise(places):
        assert following in ((episode, step + 1), (episode + 1, 0))
    return rows

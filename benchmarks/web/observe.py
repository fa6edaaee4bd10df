"""Sets games up with `calibrate --observe` through the real adb, and judges each profile.

A script plays for two minutes on the virtual phone's touchscreen. The profile is then held to the
same standard as in setup.py, in real time on that phone, and `train` is run with it.
"""

import argparse
import random
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import numpy as np

from balloma_agent import make_env
from benchmarks.speed.real_time import bench
from benchmarks.web import arcade
from benchmarks.web.setup import KINDS, random_action, verdict
from device_env.backends.web.backend import PACKAGE
from device_env.backends.web.phone_app import WebApp
from device_env.backends.web.settings import WebSettings
from device_env.simulator.game.app import PracticeGame
from device_env.simulator.phone.adbd import AdbDaemon
from device_env.simulator.phone.device import Hardware, VirtualPhone
from device_env.simulator.phone.shell import Shell
from tests import person


class CountedPractice(PracticeGame):
    ends = 0

    def tick(self) -> None:
        before = self.screen
        super().tick()
        self.ends += before == "playing" != self.screen


@contextmanager
def served(game: str, checkout: Path, seed: int) -> Iterator[tuple]:
    """Yields the phone, its serial, and a way to get the score, whether it plays, and the ends."""
    with ExitStack() as stack:
        if game == "practice":
            app = CountedPractice(seed=seed)

            def truth() -> tuple:
                return app.world.gathered, app.screen == "playing", app.ends
        else:
            page = f"{checkout}/docs/index.html?{game}"
            app = stack.enter_context(closing(WebApp(PACKAGE, page, WebSettings(), False, seed)))

            def truth() -> tuple:
                return app.session.evaluate(arcade.TRUTH)

        truth()
        phone = VirtualPhone(Hardware((360, 780)).with_reported_delays(), app, time.monotonic)
        daemon = stack.enter_context(AdbDaemon(Shell(phone), 0))
        threading.Thread(target=daemon.serve_forever, args=(0.05,), daemon=True).start()
        stack.callback(daemon.shutdown)
        yield phone, daemon.serial, truth


def set_up(game: str, phone: VirtualPhone, serial: str, truth: Callable, folder: Path) -> None:
    script: tuple = (person.practice_turn, [])
    if game != "practice":
        script = person.page_turn, lambda: truth()[1], 0.1 if KINDS[game] == "tap" else 0.7
    words = ["calibrate", "--game", game, "--observe", "--yes", "--device", serial]
    options = {"cwd": folder, "env": arcade.environment() | {"PYTHONUNBUFFERED": "1"}, "text": True}
    started = time.monotonic()
    with ExitStack() as stack:
        process = subprocess.Popen([*arcade.PROGRAM, *words], stdout=subprocess.PIPE, **options)
        for line in process.stdout:
            print(f"  {line}", end="", flush=True)
            if line.startswith("Watching"):
                player = stack.enter_context(person.Person(phone).playing(*script))
            elif line.startswith("That is enough"):
                player.done.set()
    print(f"{game}: exit status {process.wait()} after {time.monotonic() - started:.0f} s")


def judge(profile: Path, serial: str, truth: Callable, episodes: int) -> dict:
    rng, scores, outcomes, action, first = random.Random(0), [], [], 0, None
    with closing(make_env(device=serial, game=str(profile), seconds=120)) as env:
        for _ in range(episodes):
            env.reset()
            info, first = {"outcome": None}, truth()[2] if first is None else first
            while not info["outcome"]:
                info = env.step(action := random_action(env.unwrapped, rng, action))[4]
            score, playing, ends = truth()
            outcomes.append((info["outcome"], playing))
            scores.append((info["known"].get("score", 0), score))
    return verdict(outcomes, ends - first, np.array(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the folder of crisp-game-lib")
    parser.add_argument("--keep", type=Path, required=True, help="a folder for the profiles")
    parser.add_argument("--games", nargs="+", default=["practice", "jujump", "twolane"])
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=3)
    given = parser.parse_args()
    (keep := given.keep.resolve()).mkdir(parents=True, exist_ok=True)
    for game in given.games:
        with bench() as (client, scratch), served(game, given.checkout.resolve(), given.seed) as up:
            phone, serial, truth = up
            client.connect(serial)
            client.wait_for(serial)
            if not (profile := keep / "templates" / game).is_dir():
                set_up(game, phone, serial, truth, keep)
            print(game, judge(profile, serial, truth, given.episodes), flush=True)
            words = ["train", "--game", game, "--device", serial, "--steps", "30"]
            words += ["--out", str(scratch / "run"), "--agent", "bc"]
            subprocess.run(
                [*arcade.PROGRAM, *words], cwd=keep, env=arcade.environment(), check=True
            )


if __name__ == "__main__":
    main()

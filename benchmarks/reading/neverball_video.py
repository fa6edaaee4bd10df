"""Sets Neverball up from a video with `calibrate --observe`, and judges the profile on the game.

It needs Xvfb and Neverball. The video is two minutes of random keys, by a player that finds its way
through the menus with the built-in profile. The game has no true state to ask for, so the judge
is that profile's reading of the very same frames; neverball.py has checked it against labels.
"""

import argparse
import os
import random
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import av
import numpy as np

from balloma_agent import make_env
from benchmarks.web import arcade
from benchmarks.web.setup import random_action, verdict
from calibration.sources.prompter import Unattended
from calibration.sources.screen_learner import ScreenLearner
from device_env.backends.desktop.backend import open_windows
from device_env.backends.desktop.capture import WindowSource
from device_env.backends.desktop.windows import choose_window
from device_env.profiles.games import load_game
from device_env.vision.perception import Perception
from tests.support import private_x_server, running_neverball

DEVICE, FPS = "desktop:Neverball", 15


@contextmanager
def filming(path: Path) -> Iterator[None]:
    done = threading.Event()

    def film() -> None:
        windows = open_windows()
        source = WindowSource(windows, *choose_window(windows, "Neverball"))
        with closing(source), av.open(str(path), "w") as video:
            stream = video.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "20"})
            stream.width, stream.height = source.grab().touch_size
            count = 0
            while not done.is_set():
                shot = source.grab(count / FPS)
                frame = av.VideoFrame.from_ndarray(shot.image, "bgr24")
                frame.pts = count = max(count, round(shot.time_s * FPS))
                video.mux(stream.encode(frame))
                count += 1
            video.mux(stream.encode())

    (thread := threading.Thread(target=film)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def make_video(path: Path, seconds: float) -> None:
    """The player lingers on the first screen and on each end screen, as a person would."""
    rng, action = random.Random(0), 0
    with closing(make_env(device=DEVICE, game="neverball", seconds=200)) as env, filming(path):
        navigator = env.unwrapped.navigator
        navigator.learn_unknown = ScreenLearner(navigator, Unattended(print)).learn_unknown
        until_s = time.monotonic() + seconds
        time.sleep(3)
        while time.monotonic() < until_s:
            env.reset()
            while not env.step(action)[4]["outcome"] and time.monotonic() < until_s:
                action = (
                    rng.choice([6, 7, 7, 8, rng.randrange(9)]) if rng.random() < 0.3 else action
                )
            time.sleep(1.5)


def judge(episodes: int) -> dict:
    reference, rng = Perception(load_game("neverball")), random.Random(0)
    scores, outcomes, ends, action = [], [], 0, 0
    with closing(make_env(device=DEVICE, game="filmed", seconds=200)) as env:
        for _ in range(episodes):
            env.reset()
            info, coins, screen = {"outcome": None}, 0, "playing"
            while not info["outcome"]:
                info = env.step(action := random_action(env.unwrapped, rng, action))[4]
                reading = reference.see(env.unwrapped.snapshot.frame).reading
                over, before = ("fail", "success"), screen
                screen, coins = reading.screen, max(coins, reading.values["coins"] or 0)
                ends += screen in over and before not in over
            # The reference knows an end screen only once it has faded in.
            time.sleep(1)
            later = reference.see(env.unwrapped.navigator.device.source.grab()).screen
            ends += later != "playing" and screen not in over
            outcomes.append((info["outcome"], later == "playing"))
            scores.append((info["known"].get("score", 0), coins))
            print(outcomes[-1], scores[-1], flush=True)
    return verdict(outcomes, ends, np.array(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder for the video and the profiles")
    parser.add_argument("--level", default="fence")
    parser.add_argument("--episodes", type=int, default=20)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(given.folder)
    if not (video := Path("play.mp4")).is_file():
        with private_x_server() as os.environ["DISPLAY"], running_neverball(given.level):
            first = "calibrate --device desktop --game neverball --yes"
            subprocess.run([*arcade.PROGRAM, *first.split()], env=arcade.environment(), check=True)
        with private_x_server() as os.environ["DISPLAY"], running_neverball(given.level):
            make_video(video, 120)
    if not Path("templates/filmed").is_dir():
        words = f"calibrate --game filmed --observe --actions keys --yes --device replay:{video}"
        subprocess.run([*arcade.PROGRAM, *words.split()], env=arcade.environment(), check=False)
    if given.episodes:
        with private_x_server() as os.environ["DISPLAY"], running_neverball(given.level):
            print(judge(given.episodes))


if __name__ == "__main__":
    main()

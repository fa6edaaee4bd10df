"""The time to read one frame: streamed practice frames, and a real Balloma screenshot.

The peer is Airtest's `Template.match_in`, looking for the fail title alone. Airtest pins an old
OpenCV, so install it in an environment of its own and pass that environment's Python.
"""

import argparse
import contextlib
import subprocess
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from balloma_agent.rollout.actors import ScriptedActor
from calibration.sources.original import import_original
from device_env import make
from device_env.backends.android.capture.h264 import Decoder
from device_env.common.frame import Frame
from device_env.common.geometry import Size, size_of
from device_env.profiles.games import Game, load_game
from device_env.simulator.phone.video import Encoder, stretched
from device_env.vision.perception import Perception

AIRTEST = """
import logging, statistics, sys, time, cv2
from airtest.core.cv import Template
logging.getLogger("airtest").setLevel(logging.ERROR)
screen, times = cv2.imread(sys.argv[1]), []
template = Template(sys.argv[2], resolution=tuple(map(int, sys.argv[3:])))
for _ in range(5):
    started = time.perf_counter()
    template.match_in(screen)
    times.append(time.perf_counter() - started)
print(1000 * statistics.median(times))
"""


def airtest_ms(python: str, screen: np.ndarray, template: np.ndarray, cut_from: Size) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        paths = [str(Path(scratch, name)) for name in ("screen.png", "template.png")]
        cv2.imwrite(paths[0], screen)
        cv2.imwrite(paths[1], template)
        return float(subprocess.check_output([python, "-c", AIRTEST, *paths, *map(str, cut_from)]))


def streamed_frames(count: int) -> list[np.ndarray]:
    env = make.open_env(
        *make.resolve(make.EnvSettings(device="virtual", virtual={"cutout_px": 53}))
    )
    script, encoder, decoder = ScriptedActor(env), Encoder((640, 296), 4_000_000, 30), Decoder()
    env.reset(seed=0)
    frames = []
    while len(frames) < count:
        over = any(env.step(script.act(None))[2:4])
        data = encoder.encode(stretched(env.navigator.device.source.phone, encoder.size))[0]
        frames.append(decoder.packet(encoder.parameter_sets + data)[0]())
        if over:
            env.reset()
    return frames


def read_ms(perception: Perception, image: np.ndarray) -> float:
    started = time.perf_counter()
    perception.see(Frame(image, 0, size_of(image)))
    return 1000 * (time.perf_counter() - started)


def against_airtest(game: Game, real: Path, python: str | None) -> None:
    screenshot = real / "playing_a20.png"
    # A new reader each time, so that nothing is remembered from the last reading.
    ours = np.median([read_ms(Perception(game), cv2.imread(str(screenshot))) for _ in range(30)])
    print(f"the real 1560x720 frame, every screen and number: {ours:.2f} ms")
    if python:
        title = cv2.imread(str(real / "fail_s8.png"))[450:600, 1180:1800]
        theirs = airtest_ms(python, cv2.imread(str(screenshot)), title, (2960, 1440))
        print(f"Airtest, one template: {theirs:.0f} ms, {theirs / ours:.0f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--real", type=Path, help="the folder of real Balloma screens")
    parser.add_argument("--airtest-python", help="the full path of a Python that has Airtest")
    args = parser.parse_args()
    real = args.real and args.real.resolve()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        perception = Perception(load_game("practice"))
        times = [read_ms(perception, image) for image in streamed_frames(1000)]
        print(f"a streamed 640x296 frame: median {np.median(times):.2f} ms")
        if real:
            game = import_original(load_game("balloma"), real / "original/config.json")
            against_airtest(game, real, args.airtest_python)


if __name__ == "__main__":
    main()

"""Reads the score of all 14 outside games on live frames, and judges it by the pages' own.

Each game gets a profile from `calibrate --examples` on eight frames of an earlier game of random
play. Two have the score typed, the rest have `?`, and none has a box. The time to read a frame is
taken on the same frames after H.264, beside the recogniser alone on a crop of the score. Airtest
reads no numbers, so its time is that of finding a picture of the score, as one template.
"""

import argparse
import csv
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from benchmarks.speed.reader import airtest_ms
from benchmarks.web import arcade, frames
from device_env.backends.android.capture.h264 import Decoder
from device_env.common.frame import Frame
from device_env.common.geometry import size_of
from device_env.common.pixels import resized
from device_env.profiles.games import load_game
from device_env.readings.text.recogniser import recognise
from device_env.simulator.phone.video import Encoder
from device_env.vision.perception import Perception
from tests.support import csv_rows

STREAM = (296, 640)
EXAMPLE_FRAMES = 150


def kept_frames(given: argparse.Namespace, game: str, seed: int, count: int) -> list[dict]:
    folder = given.keep.resolve() / f"seed-{seed}" / game
    if not (folder / "truth.csv").is_file():
        checkouts = frames.Checkouts.given(given)
        frames.keep_frames(game, checkouts, folder, count, seed)
    return [row | {"file": folder / row["file"]} for row in csv_rows(folder / "truth.csv")]


def make_profile(rows: list[dict], folder: Path) -> Path | None:
    """The examples have as many different scores as there are, and the last two are typed."""
    shown = [row for row in rows if row["screen"] == "playing" and row["score"]][5:]
    different = list({row["score"]: row for row in shown}.values())
    chosen = different[:: len(different) // 8 + 1]
    chosen = [*shown[:: len(shown) // 8][: 8 - len(chosen)], *chosen]
    cells = [(row["file"], "playing", "?") for row in chosen[:-2]]
    cells += [(row["file"], "playing", row["score"]) for row in chosen[-2:]]
    cells += [(row["file"], "fail", "") for row in rows if row["screen"] == "fail"][:1]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "examples.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("file", "screen", "score"), *cells])
    command = [*arcade.PROGRAM, "calibrate", "--game", "game", "--examples", "examples.csv"]
    options = {"cwd": folder, "env": arcade.environment(), "capture_output": True, "text": True}
    if (done := subprocess.run(command, check=False, **options)).returncode:
        print(done.stderr)
    return None if done.returncode else folder / "templates" / "game"


def judge(profile: Path, rows: list[dict], streamed: bool) -> tuple[Counter, list[float]]:
    """While a score blinks out, the right reading is none, on a screen that is still play."""
    perception, counts, times = Perception(load_game(profile)), Counter(), []
    encoder, decoder = Encoder(STREAM, 4_000_000, 30), Decoder()
    for index, row in enumerate(rows):
        image = cv2.imread(str(row["file"]))
        if streamed:
            data = encoder.encode(resized(image, *STREAM))[0]
            image = decoder.packet(encoder.parameter_sets + data)[0]()
        started = time.perf_counter()
        reading = perception.see(Frame(image, index * frames.STEP_S, size_of(image))).reading
        if row["screen"] == "playing":
            times.append(1000 * (time.perf_counter() - started))
            read, score = reading.values["score"], int(row["score"]) if row["score"] else None
            right = read == score and reading.screen == "playing"
            counts["right" if right else "unknown" if read is None else "wrong"] += 1
    return counts, times


def recogniser_alone(profile: Path, rows: list[dict]) -> tuple[Counter, list[float]]:
    """It is given the profile's box with room for the score to grow."""
    box, counts, times = load_game(profile).profile.numbers["score"].box, Counter(), []
    height = box.edges[3] - box.edges[1]
    for row in [row for row in rows if row["screen"] == "playing" and row["score"]][::10]:
        image = cv2.imread(str(row["file"]))
        crop = box.rect(size_of(image), (0.8 * height, 0.3 * height)).crop(image)
        started = time.perf_counter()
        text = "".join(char.text for char in recognise.__wrapped__(crop))  # uncached
        times.append(1000 * (time.perf_counter() - started))
        digits = "".join(char for char in text if char in "-0123456789").rstrip("-")
        known = digits.removeprefix("-").isdigit()
        counts[
            "unknown" if not known else "right" if int(digits) == int(row["score"]) else "wrong"
        ] += 1
    return counts, times


def airtest_alone(python: str, profile: Path, rows: list[dict]) -> float:
    row = [row for row in rows if row["screen"] == "playing" and row["score"]][-1]
    image = resized(cv2.imread(str(row["file"])), *STREAM)
    box = load_game(profile).profile.numbers["score"].box
    return airtest_ms(python, image, box.rect(STREAM, 0.02).crop(image), STREAM)


def summary(counts: Counter, times: list[float]) -> str:
    shares = (
        f"{counts[kind] / counts.total():.2%} {kind}" for kind in ("right", "unknown", "wrong")
    )
    speed = f"median {np.median(times):.2f} ms, mean {np.mean(times):.1f} ms"
    return f"{counts.total()} frames, {', '.join(shares)}; {speed}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    frames.Checkouts.add_arguments(parser)
    parser.add_argument("--keep", type=Path, required=True, help="a folder for the frames")
    parser.add_argument("--seed", type=int, default=14)
    parser.add_argument("--frames", type=int, default=400)
    parser.add_argument("--games", nargs="+", default=frames.GAMES)
    parser.add_argument("--airtest-python", help="the full path of a Python that has Airtest")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    totals: dict[str, tuple[Counter, list[float]]] = {}
    airtest = []
    for game in given.games:
        examples = kept_frames(given, game, given.seed + 1000, EXAMPLE_FRAMES)
        rows = kept_frames(given, game, given.seed, given.frames)
        with tempfile.TemporaryDirectory() as scratch:
            if (profile := make_profile(examples, Path(scratch))) is None:
                print(f"{game}: NO PROFILE")
                continue
            results = {"live": judge(profile, rows, False), "streamed": judge(profile, rows, True)}
            results["recogniser alone"] = recogniser_alone(profile, rows)
            if given.airtest_python:
                airtest.append(airtest_alone(given.airtest_python, profile, rows))
        for name, (counts, times) in results.items():
            print(f"{game}, {name}: {summary(counts, times)}", flush=True)
            before = totals.get(name, (Counter(), []))
            totals[name] = before[0] + counts, before[1] + times
    for name, total in totals.items():
        print(f"all, {name}: {summary(*total)}")
    if airtest:
        print(f"all, Airtest with one template: median {np.median(airtest):.1f} ms")


if __name__ == "__main__":
    main()

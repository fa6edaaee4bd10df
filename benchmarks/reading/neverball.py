"""Trains on Neverball unattended, and lays out 100 of its frames to be labelled blind.

    python -m benchmarks.reading.neverball play FOLDER     needs Xvfb and Neverball
    python -m benchmarks.reading.neverball score FOLDER

`play` starts from the geometry-only profile, and saves sheet-N.png, which do not show what was
read. Write FOLDER/labels.txt with a line for each frame, in order: `fail`, `success`, or the timer
and the coins, as in `0:41 3`. `score` compares it with what the run logged. Every frame that ended
an episode in a win or a fall is in the sample, and the rest are drawn at random.
"""

import argparse
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np

from device_env.readings.digits import value_of
from device_env.recording import footage
from tests.support import csv_rows, private_x_server, running_neverball

FRAMES, COLUMNS, ROWS = 100, 5, 5


def play(folder, level):
    folder.mkdir(parents=True)
    train = "train --device desktop --game neverball --episodes 20 --record --out run"
    with private_x_server() as os.environ["DISPLAY"], running_neverball(level):
        subprocess.run(
            [sys.executable, "-m", "balloma_agent", *train.split()], cwd=folder, check=True
        )
    rows = csv_rows(folder / "run/steps.csv")
    ends = [i for i, row in enumerate(rows) if row["done"] == "True"]
    others = random.Random(0).sample(sorted(set(range(len(rows))) - set(ends)), FRAMES - len(ends))
    chosen = sorted(ends + others)
    steps = (
        shot for shot in footage.shots(folder / "run/recording") if shot.row.action is not None
    )
    tiles = [tile(shot.image) for i, shot in enumerate(steps) if i in chosen]
    for first in range(0, FRAMES, COLUMNS * ROWS):
        lines = [
            np.hstack(tiles[i : i + COLUMNS]) for i in range(first, first + COLUMNS * ROWS, COLUMNS)
        ]
        cv2.imwrite(str(folder / f"sheet-{first // (COLUMNS * ROWS) + 1}.png"), np.vstack(lines))
    (folder / "sample.json").write_text(json.dumps([rows[i] for i in chosen]))


def tile(image):
    """The frame, over its timer and its coins enlarged."""
    timer, coins = (
        cv2.resize(image[234:, a:b], (150, 90), interpolation=cv2.INTER_CUBIC)
        for a, b in ((200, 270), (420, 480))
    )
    whole = np.vstack(
        [cv2.resize(image, (300, 169), interpolation=cv2.INTER_AREA), np.hstack([timer, coins])]
    )
    return np.pad(whole, ((2, 2), (2, 2), (0, 0)), constant_values=255)


def score(folder):
    rows, agreed = json.loads((folder / "sample.json").read_text()), 0
    labels = (folder / "labels.txt").read_text().strip().splitlines()
    for number, (row, label) in enumerate(zip(rows, labels, strict=True), 1):
        words = label.split()
        truth = ["playing", *(str(value_of(word)) for word in words)] if len(words) == 2 else words
        read = [row["screen"], row["read_time_left"], row["read_coins"]][: len(truth)]
        agreed += read == truth
        if read != truth:
            print(f"Frame {number}: labelled {truth}, read {read}")
    print(f"{agreed} of {len(rows)} frames agree.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["play", "score"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--level", default="coins")
    arguments = parser.parse_args()
    if arguments.step == "play":
        play(arguments.folder.resolve(), arguments.level)
    else:
        score(arguments.folder)

"""The reader against the practice game's true state, beside a fixed-box baseline.

The baseline takes the nearest mask for the count of diamonds and never says "unknown".
"""

import argparse
import random
import time
from collections import Counter

import cv2
import numpy as np

from balloma_agent.rollout.actors import ScriptedActor
from device_env import make
from device_env.common.geometry import Box, size_of
from device_env.common.pixels import Ink
from device_env.vision.perception import Perception

PHONES = [
    {"frame_height": 192},
    {"frame_height": 360, "cutout_px": 53},
    {"frame_height": 480, "width": 2048, "height": 1536},
    {"frame_height": 540, "width": 2520, "height": 1080, "cutout_px": 80, "cutout_right": True},
]
FIRST_DIGIT = Box(anchor="top-left", edges=(0.182, 0.09, 0.242, 0.18))


def nearest_digit(image: np.ndarray, masks: list[np.ndarray]) -> int:
    ink = Ink("#ffc496").mask(FIRST_DIGIT.rect(size_of(image)).crop(image), 40)
    return int(np.argmin([cv2.norm(cv2.resize(m, size_of(ink)), ink, cv2.NORM_L1) for m in masks]))


def measure(phone: dict, level: int, frames: int, quality: int, counts: Counter) -> None:
    env = make.open_env(
        *make.resolve(make.EnvSettings(device="virtual", virtual={**phone, "level": level}))
    )
    link, script, rng = env.navigator.device.source, ScriptedActor(env), random.Random(level)
    perception = Perception(env.navigator.game)
    masks = [env.navigator.game.picture(f"digits/{d}.png")[..., 0] for d in range(10)]
    env.reset(seed=level)
    clumsiness = 0.0
    for _ in range(frames):
        action = rng.randrange(9) if rng.random() < clumsiness else script.act(None)
        over = any(env.step(action)[2:4])
        if not over and rng.random() < 0.004:
            link.game.screen, over = "pause", True
        frame, world = link.grab(), link.game.world
        if quality:
            packed = cv2.imencode(".jpg", frame.image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
            frame.image[:] = cv2.imdecode(packed, cv2.IMREAD_COLOR)
        started = time.perf_counter()
        reading = perception.see(frame).reading
        counts["seconds"] += time.perf_counter() - started
        counts[f"frames of {link.game.screen}"] += 1
        counts["wrong screens"] += reading.screen != link.game.screen
        if link.game.screen == "playing":
            truth = {"diamonds": world.gathered, "diamonds_total": 7, "time": world.tenths / 10}
            for name, value in reading.values.items():
                counts["numbers"] += 1
                counts["unread"] += value is None
                counts["wrong"] += value not in (None, truth[name])
            counts["baseline wrong"] += nearest_digit(frame.image, masks) != world.gathered
        if over:
            env.reset()
            clumsiness = rng.choice([0, 0.3, 0.6, 1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=10_000)
    parser.add_argument("--jpeg", type=int, default=0, help="compress each frame at this quality")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    counts: Counter = Counter()
    for phone in PHONES:
        for level in range(1, 6):
            measure(phone, level, args.frames // 20, args.jpeg, counts)
    print({name: count for name, count in counts.items() if name.startswith("frames")})
    print(f"wrong screens: {counts['wrong screens']}")
    print(f"time: {1000 * counts['seconds'] / args.frames:.2f} ms a frame")
    for name in ("wrong", "unread"):
        print(f"{name}: {counts[name]} of {counts['numbers']} numbers")
    print(f"baseline: {counts['baseline wrong'] / counts['frames of playing']:.1%} of counts wrong")


if __name__ == "__main__":
    main()

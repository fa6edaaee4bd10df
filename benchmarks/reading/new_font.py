"""Calibrates the practice game from geometry alone, with its HUD in fonts that it has never seen.

    python -m benchmarks.reading.new_font [--height 360] [--frames 500] [FONT_FILE...]

Each font is tried on six screens. Numbers are then read at random places of all five levels, and
compared with the game's true state. The baseline is the built-in profile, with its own masks.
"""

import argparse
import contextlib
import random
import tempfile
from collections import Counter

import cv2

from calibration.sources.phone import calibrate_phone
from calibration.sources.prompter import Unattended
from device_env.backends.virtual.backend import VirtualDevice
from device_env.backends.virtual.settings import VirtualSettings
from device_env.profiles.games import load_game
from device_env.recovery.menus import MenuNavigator
from device_env.vision.reader import Reader
from tests.support import bare_profile, somewhere_in_play, system_font

WIDTHS = {"4:3": 960, "16:10": 1152, "16:9": 1280, "18:9": 1440, "19.5:9": 1560, "21:9": 1680}
FONTS = ("DejaVuSans-Bold", "DejaVuSansMono-Bold", "DejaVuSerif-Bold", "DejaVuSans")


def one_screen(font, width, height, frames, counts):
    phone = VirtualDevice(VirtualSettings(width=width, frame_height=height, font=font), seed=width)
    calibrate_phone(MenuNavigator(phone.device(), bare_profile()), Unattended(lambda text: None))
    reader, built_in, rng = (
        Reader(load_game("bare")),
        Reader(load_game("practice")),
        random.Random(width),
    )
    counts["complete"] += not reader.missing_digits("hud") and reader.knows("fail")
    counts["seconds"] = max(counts["seconds"], phone.clock.now())
    for frame in range(frames):
        game, truth = somewhere_in_play(frame, rng, font)
        image = game.draw(width * height // 720, height)
        for name, value in reader.read(image).values.items():
            counts.update(numbers=1, unread=value is None, misread=value not in (None, truth[name]))
        if frame % 10 == 0:
            values = built_in.read(image).values
            counts.update(tried=3, before=sum(values[name] == truth[name] for name in truth))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fonts", nargs="*", default=[system_font(name) for name in FONTS])
    parser.add_argument("--height", type=int, default=360)
    parser.add_argument("--frames", type=int, default=500)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    for font in arguments.fonts:
        counts = Counter()
        for width in WIDTHS.values():
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                one_screen(font, width, arguments.height, arguments.frames, counts)
        print(
            f"{font}: complete on {counts['complete']} of {len(WIDTHS)} screens, in at most "
            f"{counts['seconds']:.0f} s of device time; {counts['misread']} misread and "
            f"{counts['unread']} unread of {counts['numbers']:,} numbers. The built-in masks read "
            f"{counts['before'] / counts['tried']:.0%} right.",
            flush=True,
        )


if __name__ == "__main__":
    main()

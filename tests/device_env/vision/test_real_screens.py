"""The reader on real Balloma screens, with the original program's small templates."""

import cv2
import numpy as np
import pytest

from device_env.profiles.games import load_game
from device_env.vision.perception import Perception
from tests.support import at_height, jpeg, see

START = {"diamonds": 0, "diamonds_total": 7, "time": 0.0}
NOTHING = dict.fromkeys(START)
SCREENS = {
    "playing_a20": ("playing", START),
    "fail_s8": ("fail", NOTHING),
    "fail_s8_small": ("fail", NOTHING),
}


def load(real, name):
    return cv2.imread(str(real / "balloma" / f"{name}.png"))


@pytest.mark.parametrize("name", SCREENS)
@pytest.mark.parametrize("bar", ["as taken", "left", "right", "none"])
def test_every_size_compression_and_cutout(balloma, real, name, bar):
    image, perception = load(real, name), Perception(balloma)
    if bar != "as taken":
        image = image[:, 53:] if name == "playing_a20" else image
        sides = [image.shape[0] // 14 * (bar == side) for side in ("left", "right")]
        image = cv2.copyMakeBorder(image, 0, 0, *sides, cv2.BORDER_CONSTANT)
    for height in (image.shape[0], 360, 405, 480, 600, 720, 1080, 1440):
        scaled = at_height(image, height)
        for quality in (None, 85, 50, 25):
            reading = see(perception, jpeg(scaled, quality) if quality else scaled)
            assert (reading.screen, reading.values) == SCREENS[name], (height, quality)


@pytest.mark.parametrize("scale", [0.75, 0.87, 1.0, 1.12, 1.25])
@pytest.mark.parametrize("shift", [(-40, 25), (0, 0), (55, -30)])
def test_a_title_of_another_size_or_place(balloma, real, scale, shift):
    move = cv2.getRotationMatrix2D((1480, 520), 0, scale)
    move[:, 2] += shift
    image = cv2.warpAffine(load(real, "fail_s8"), move, (2960, 1440), borderMode=cv2.BORDER_REFLECT)
    assert see(Perception(balloma), image).screen == "fail"


@pytest.mark.parametrize("height", [144, 360, 720, 1440])
def test_the_win_title(balloma, real, height):
    image = load(real, "fail_s8_small")
    image[43:62, 116:182] = image[62:81, 116:182]
    image[5:16, 122:174] = load(real, "original/data/game_score_s8")
    assert see(Perception(balloma), jpeg(at_height(image, height), 80)).screen == "success"


def test_other_words_in_the_title_are_not_a_fail(balloma, real):
    image = load(real, "fail_s8")
    title = image[440:600, 1190:1770].copy()
    for other in (
        title[:, ::-1],
        np.roll(title, 335, axis=1),
        np.hstack([title[:, :240], title[:, :239:-1]]),
    ):
        image[440:600, 1190:1770] = other
        assert see(Perception(balloma), image).screen == "unknown"


def test_playing_is_not_assumed(balloma, real):
    perception, level = Perception(balloma), load(real, "playing_a20")
    noise = np.random.default_rng(0).integers(0, 256, level.shape, np.uint8)
    flat = [np.full_like(level, colour) for colour in (0, 255, (143, 191, 255))]
    others = [cv2.imread(str(path)) for path in sorted((real / "jump").glob("*.png"))]
    for image in (level[170:550], level[::-1], level // 3, noise, *flat, *others):
        reading = see(perception, image)
        assert (reading.screen, reading.values) == ("unknown", NOTHING)


def test_a_level_without_a_timer(balloma, real):
    image = load(real, "playing_a20")
    image[560:680, 60:440] = image[420:540, 60:440]
    reading = see(Perception(balloma), image)
    assert (reading.screen, reading.values) == ("playing", {**START, "time": None})


def test_geometry_alone_sees_play_but_no_digits(real):
    reading = see(Perception(load_game("balloma")), load(real, "playing_a20"))
    assert (reading.screen, reading.values) == ("playing", NOTHING)


def with_counter(real, *digits):
    """The real level, with the original's own crops of digits in place of its count."""
    image = load(real, "playing_a20")
    rest = image[55:140, 232:352].copy()
    image[55:140, 172:440] = image[200:285, 172:440]
    for place, digit in enumerate(digits):
        crop = load(real, f"original/data/digits/{digit}")
        image[55:135, 176 + 50 * place : 226 + 50 * place] = cv2.resize(crop, (50, 80))
    left = 182 + 50 * len(digits)
    image[55:140, left : left + 120] = rest
    return image


@pytest.mark.parametrize("digit", range(8))
def test_each_imported_digit(balloma, real, digit):
    perception = Perception(balloma)
    assert see(perception, with_counter(real, digit)).values == {**START, "diamonds": digit}
    assert see(perception, with_counter(real, 1, digit)).values == {**START, "diamonds": 10 + digit}


@pytest.mark.parametrize("quality", [95, 60, 30])
@pytest.mark.parametrize("height", [360, 720, 1440])
def test_an_eight_and_a_nine_are_unknown(balloma, real, height, quality):
    eight = load(real, "playing_a20")
    eight[91:103, 190:218] = (143, 191, 255)
    nine = with_counter(real, 6)
    nine[60:135, 176:226] = nine[60:135, 176:226][::-1, ::-1].copy()
    for image in (eight, nine):
        reading = see(Perception(balloma), jpeg(at_height(image, height), quality))
        assert (reading.screen, reading.values) == ("playing", {**START, "diamonds": None})


@pytest.mark.parametrize("shift", [(-36, 0), (-15, 25), (20, -25), (80, 0)])
def test_a_hud_that_sits_a_little_elsewhere(balloma, real, shift):
    image = np.roll(load(real, "playing_a20")[:, 53:], shift, axis=(1, 0))
    assert see(Perception(balloma), jpeg(image, 70)).values == START

"""The reader against the practice game's true state."""

import random

import cv2
import numpy as np
import pytest

from device_env.common.geometry import Rect
from device_env.profiles.games import load_game
from device_env.readings.digits import LineReader
from device_env.readings.ocr.glyphs import DIGITS, DigitMasks
from device_env.simulator.game import overlay, sprites
from device_env.simulator.game.app import PracticeGame
from device_env.vision.area import find_area
from device_env.vision.perception import Perception
from tests.support import jpeg, see


def hud(gathered, total, tenths, size=(780, 360), background=(20, 70, 220)):
    image = np.full((size[1], size[0], 3), background, np.uint8)
    overlay.draw_hud(image, gathered, total, tenths)
    return image


@pytest.mark.parametrize("size", [(416, 192), (480, 360), (1260, 540)])
def test_screens_and_numbers_anywhere_in_any_level(size):
    perception, rng, unread = Perception(load_game("practice")), random.Random(0), 0
    for frame in range(120):
        game = PracticeGame(1 + frame // 24, seed=frame)
        world = game.world
        x, y = world.level.along(rng.uniform(0, world.level.length))
        world.x, world.y = world.camera_x, world.camera_y = x + rng.uniform(-2, 2), y
        world.ticks, world.remaining = rng.randrange(7000), world.remaining[rng.randrange(8) :]
        game.screen = ("playing", "playing", "playing", "fail", "success", "pause")[frame % 6]
        reading = see(perception, game.draw(*size))
        assert reading.screen == game.screen
        if game.screen == "playing":
            truth = {"diamonds": world.gathered, "diamonds_total": 7, "time": world.tenths / 10}
            assert all(value in (None, truth[name]) for name, value in reading.values.items())
            unread += None in reading.values.values()
    assert unread <= 1


def test_several_digits():
    wide = {"numbers": {"counter": {"box": {"edges": [0.16, 0.085, 0.7, 0.185]}}}}
    reading = see(Perception(load_game("practice", wide)), hud(12, 48, 1359))
    assert reading.values == {"diamonds": 12, "diamonds_total": 48, "time": 135.9}


@pytest.mark.parametrize("missing", DIGITS)
def test_a_digit_without_a_mask_is_never_taken_for_another(missing):
    game = load_game("practice")
    masks = {d: game.picture(f"digits/{d}.png")[..., 0] for d in DIGITS if d != missing}
    line = LineReader(game.profile.numbers["counter"], game.profile.fonts["hud"], DigitMasks(masks))
    other = (int(missing) + 1) % 10
    for size, quality in (((416, 192), 95), ((780, 360), 40), ((1560, 720), 70)):
        reading = line.read(jpeg(hud(int(missing), other, 0, size), quality))
        assert reading.values == {"diamonds": None, "diamonds_total": other}
        assert reading.present


@pytest.mark.parametrize("left", range(68, 150, 6))
def test_a_covered_digit_does_not_shorten_the_number(left):
    image = hud(3, 7, 135)
    cv2.rectangle(image, (left, 280), (left + 22, 345), sprites.PEACH, -1)
    values = see(Perception(load_game("practice")), image).values
    assert values["time"] in (None, 13.5)
    assert values["diamonds"] == 3


@pytest.mark.parametrize("right", np.arange(0.36, 0.56, 0.01).tolist())
def test_a_number_that_runs_out_of_its_box_is_unknown(right):
    narrow = {"numbers": {"counter": {"box": {"edges": [0.16, 0.085, right, 0.185]}}}}
    perception = Perception(load_game("practice", narrow))
    for total in (11, 12, 48, 100):
        assert see(perception, hud(3, total, 0)).values["diamonds_total"] in (None, total)


def test_digits_on_nearly_their_own_colour():
    values = see(
        Perception(load_game("practice")), hud(4, 7, 86, background=(132, 178, 238))
    ).values
    assert values == {"diamonds": 4, "diamonds_total": 7, "time": 8.6}


@pytest.mark.parametrize("bars", [(0, 0, 0, 0), (0, 0, 27, 0), (0, 0, 0, 45), (60, 60, 0, 0)])
@pytest.mark.parametrize("quality", [100, 40])
def test_the_game_area_leaves_out_black_bars(bars, quality):
    top, _, left, _ = bars
    image = cv2.copyMakeBorder(PracticeGame(seed=0).draw(416, 192), *bars, cv2.BORDER_CONSTANT)
    assert find_area(jpeg(image, quality)) == Rect(left, top, left + 416, top + 192)


def test_a_black_picture_is_all_game_area():
    assert find_area(np.zeros((90, 200, 3), np.uint8)) == Rect(0, 0, 200, 90)


def test_the_black_around_a_scene_is_no_bar():
    image = np.zeros((270, 480, 3), np.uint8)
    cv2.fillPoly(image, [np.array([(60, 70), (180, 30), (430, 170), (290, 240)])], (40, 140, 40))
    assert find_area(image) == Rect(0, 0, 480, 270)

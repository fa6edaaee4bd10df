"""Titles in another colour, screens that are darker or warmer, and colour profiles."""

import struct

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw, ImageFont

from device_env.backends.android.capture.screencap import decode_raw
from device_env.common.geometry import Box
from device_env.common.pictures import decode_picture, read_picture
from device_env.profiles.games import load_game
from device_env.profiles.profile import Template
from device_env.simulator.game.app import PracticeGame
from device_env.vision.perception import Perception
from device_env.vision.templates import TemplateMatcher
from tests.drawn import Hud, bgr, write_examples
from tests.support import see

RED = (230, 40, 40)
FILTERS = [(0.8, 0.8, 0.8), (0.54, 0.77, 1), (0.72, 0.88, 1), (0.6, 0.72, 0.82)]  # blue first


def scaled(image, gain):
    return (image * np.array(gain)).round().astype(np.uint8)


def with_dialog(image, level):
    dimmed, (height, width) = scaled(image, level), image.shape[:2]
    dimmed[height * 3 // 5 : height * 4 // 5, width // 3 : width * 2 // 3] = 250
    return dimmed


@pytest.fixture
def titled(run, font):
    """A game whose end is a see-through menu over the scene. Returns a way to draw that."""
    hud = Hud(font("DejaVuSans-Bold"))

    def titled(colour, seed=0, sky=hud.sky):
        picture = Hud(hud.font, sky=sky).draw("48", seed)
        pen = ImageDraw.Draw(picture, "RGBA")
        pen.rectangle((20, 200, 340, 420), (0, 0, 0, 110))
        pen.text((180, 260), "GAME OVER", colour, ImageFont.truetype(hud.font, 42), "mm")
        return picture

    rows = [{"picture": hud.draw(str(n), n), "score": n} for n in (25, 132)]
    rows.append({"picture": titled(RED), "screen": "fail"})
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    titled.hud = hud
    return titled


@pytest.mark.parametrize("ink", [{}, {"screens": {"fail": {"template": {"ink": None}}}}])
def test_a_title_in_another_colour_is_another_screen(titled, ink):
    perception = Perception(load_game("mine", ink))
    for colour in ((40, 200, 60), (128, 128, 128), (255, 255, 255), (240, 220, 40)):
        assert see(perception, bgr(titled(colour))).screen != "fail"
    for gain in [1, *FILTERS]:
        assert see(perception, scaled(bgr(titled(RED)), gain)).screen == "fail"


def test_a_see_through_menu_over_another_scene(titled):
    perception = Perception(load_game("mine"))
    for seed, sky in enumerate([(200, 220, 240), (30, 140, 50), (20, 20, 20), (220, 190, 90)]):
        assert see(perception, bgr(titled(RED, seed, sky))).screen == "fail"


def test_text_reads_through_a_filter_and_not_through_a_dialog(titled):
    perception, image = Perception(load_game("mine")), bgr(titled.hud.draw("7046", 3))
    for gain in FILTERS:
        assert see(perception, scaled(image, gain)).values == {"score": 7046}
    for dimmed in (scaled(image, 0.5), with_dialog(image, 0.4), with_dialog(image, 0.75)):
        assert see(perception, dimmed).screen == "unknown"


@pytest.mark.parametrize("gain", FILTERS)
@pytest.mark.parametrize("screen", ["playing", "fail", "success", "pause"])
def test_masks_and_templates_read_through_a_filter(gain, screen):
    game, perception = PracticeGame(seed=0), Perception(load_game("practice"))
    game.screen, game.world.ticks = screen, 738
    usual = see(perception, image := game.draw(780, 360))
    filtered = see(perception, scaled(image, gain))
    assert filtered.screen == screen and (screen != "playing" or filtered.values == usual.values)
    assert see(perception, with_dialog(image, 0.55)).screen == "unknown"


@pytest.mark.parametrize("gain", FILTERS)
def test_real_balloma_reads_through_a_filter(real, balloma, gain):
    for name in ("playing_a20.png", "fail_s8.png"):
        image = read_picture(real / "balloma" / name)
        usual, filtered = (see(Perception(balloma), i) for i in (image, scaled(image, gain)))
        assert filtered.screen == usual.screen != "unknown"
        assert usual.screen != "playing" or filtered.values == usual.values


def display_p3():
    """sRGB's profile, with the primaries that ICC lists for Display P3."""
    data = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    primaries = {
        b"rXYZ": (0.5151, 0.2412, -0.0011), b"gXYZ": (0.292, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }  # fmt: skip
    for tag, xyz in primaries.items():
        (offset,) = struct.unpack_from(">I", data, data.index(tag) + 4)
        struct.pack_into(">3i", data, offset + 8, *(round(65536 * value) for value in xyz))
    return bytes(data)


def test_display_p3_is_turned_into_srgb(tmp_path):
    stored, red = (234, 51, 35), pytest.approx([0, 0, 255], abs=6)  # sRGB's red, in Display P3
    Image.new("RGB", (8, 8), stored).save(path := tmp_path / "a.png", icc_profile=display_p3())
    assert read_picture(path)[0, 0].tolist() == red
    assert decode_picture(path.read_bytes())[0, 0].tolist() == red
    for space, colour in ((2, red), (1, list(stored[::-1]))):
        assert (
            decode_raw(struct.pack("<4I4B", 1, 1, 1, space, *stored, 255))[0, 0].tolist() == colour
        )
    Image.new("RGB", (8, 8), stored).save(path, icc_profile=b"damaged")
    assert np.array_equal(read_picture(path), cv2.imread(str(path)))


def test_lettering_is_found_under_clutter_of_its_colour(font):
    def draw(text, clutter=None):
        picture = Image.new("RGB", (360, 360), "#eeeeee")
        pen = ImageDraw.Draw(picture)
        pen.text((80, 165), text, "#616161", ImageFont.truetype(font("DejaVuSans-Bold"), 28))
        if clutter:
            pen.ellipse(clutter, "#616161")
        return bgr(picture)

    box = Box.around((76, 164, 276, 200), (360, 360), (0.5, 0.5))
    spec = Template(image="a.png", box=box, ink="#616161", cluttered=True)
    score = TemplateMatcher(spec, box.rect((360, 360)).crop(draw("GAME OVER"))).score
    assert score(draw("GAME OVER", (170, 120, 300, 250))) > 0.8
    assert (
        max(score(draw("GAME")), score(draw("GAME SCORE")), score(draw("", (40, 90, 330, 260))))
        < 0.65
    )

"""The choice of a screen's template."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from calibration.learn.blank import BLANK
from calibration.learn.layout import fit_layout
from calibration.learn.play import templates
from calibration.learn.play.timeline import Capture, Timeline
from device_env.common.geometry import Rect
from device_env.profiles.games import load_or_start
from device_env.profiles.profile import Template
from device_env.vision.reader import Reader
from device_env.vision.templates import TemplateMatcher
from tests.drawn import bgr

WORD, LINE = Rect(76, 186, 166, 214), Rect(76, 186, 264, 214)


def test_a_word_that_play_shows_once_does_not_mark_the_end(font):
    face, capture = ImageFont.truetype(font("DejaVuSans-Bold"), 27), Capture()
    texts = [*[""] * 101, "GAME", *[""] * 98, *["GAME OVER"] * 8, "GAME OVE"]
    for index, text in enumerate([*texts, *["GAME OVER"] * 3]):
        draw = ImageDraw.Draw(picture := Image.new("RGB", (360, 400), "#eee"))
        draw.rectangle((index, 300, index + 20, 320), "#555")
        draw.text((78, 200), text, "#555", face, "lm")
        capture.add(index / 10, bgr(picture))
    timeline, over = Timeline(capture), np.arange(len(capture.times)) >= 200
    screen = SimpleNamespace(name="fail", frames=over, mark=SimpleNamespace(rect=WORD))
    screens = SimpleNamespace(
        surely_playing=~over,
        seen=[screen],
        marks_of=lambda screen: [screen.mark],
        line_of=lambda screen: LINE,
    )
    game = templates._with_template(load_or_start("mine", BLANK), timeline, screens, screen)
    assert [Reader(game).read(timeline.image(i)).screen for i in (101, 205)] == ["unknown", "fail"]


@pytest.mark.parametrize(("words", "matches"), [("Retry Level", True), ("Party Novel", False)])
def test_a_button_on_another_ground_is_known_by_what_it_says(font, words, matches):
    def screen(words, stripes):
        draw = ImageDraw.Draw(picture := Image.new("RGB", (480, 270), "#333"))
        for x in stripes:
            draw.rectangle((x, 140, x + 7, 180), "#bbb")
        draw.text((300, 160), words, "white", ImageFont.truetype(font("DejaVuSans-Bold"), 11), "mm")
        return bgr(picture)

    rect = Rect(262, 152, 338, 168)
    plain = Template(image="a.png", box=fit_layout([(rect, (480, 270))]).box(), ink="#ffffff")
    picture, seen = rect.crop(screen("Retry Level", ())), screen(words, (290, 318))
    assert TemplateMatcher(plain, picture).score(seen) < 0.7
    saying = TemplateMatcher(plain.model_copy(update={"says": "Retry Level"}), picture)
    assert (saying.score(seen) >= 0.7) == matches

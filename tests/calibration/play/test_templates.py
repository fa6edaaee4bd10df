"""The choice of a screen's template."""

from types import SimpleNamespace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from calibration.learn.blank import BLANK
from calibration.learn.play import templates
from calibration.learn.play.timeline import Capture, Timeline
from device_env.common.geometry import Rect
from device_env.profiles.games import load_or_start
from device_env.vision.reader import Reader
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

"""Numbers as games write them, learned from two typed examples in fonts that are new to it."""

import random
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ImageChops, ImageDraw, ImageFont

from device_env.common.frame import Frame
from device_env.profiles.games import load_game
from device_env.readings.notation import parse
from device_env.readings.text import recogniser, teacher
from device_env.readings.text.context import Context
from device_env.readings.text.glyphs import ROWS, UNREAD, Glyph, GlyphSet
from device_env.readings.text.history import History
from device_env.readings.text.line import TextLine
from device_env.vision.perception import Perception
from tests.drawn import SIZE, Hud, bgr, scenery, write_examples
from tests.support import jpeg, see

BOLD, MONO, SERIF, SANS = (
    f"DejaVu{name}" for name in ("Sans-Bold", "SansMono", "Serif-Bold", "Sans")
)


@pytest.fixture
def learn(run):
    def learn(hud, *typed, untyped=()):
        rows = [{"picture": hud.draw(text, n), "score": text} for n, text in enumerate(typed)]
        rows += [{"picture": hud.draw(text, 5), "score": "?"} for text in untyped]
        run("calibrate", "--game", "mine", "--examples", write_examples(rows))
        return Perception(load_game("mine"))

    return learn


def score(perception, picture):
    return see(perception, picture if isinstance(picture, np.ndarray) else bgr(picture)).values[
        "score"
    ]


@pytest.mark.parametrize(
    ("name", "typed", "others"),
    [
        (BOLD, ("234m", "47m"), {"5m": 5, "1068m": 1068, "99m": 99, "1.2km": 1200}),
        (SERIF, ("275 %", "40 %"), {"8 %": 8, "1369 %": 1369}),
        (MONO, ("x2", "x15"), {"x7": 7, "x340": 340, "x96": 96}),
        (SANS, ("12.5K", "340"), {"980": 980, "7.6K": 7600, "1.2M": 1_200_000, "48K": 48_000}),
        (SERIF, ("64,2", "7,5"), {"0,9": 0.9, "138,0": 138}),
        (BOLD, ("-24", "150"), {"-7": -7, "36": 36, "-989": -989, "0": 0}),
        (MONO, ("000550", "001122"), {"000000": 0, "013467": 13467, "000089": 89}),
        (SANS, ("52,200*", "310*"), {"7*": 7, "1,468,900*": 1_468_900}),
        (BOLD, ("11 900", "835"), {"2 467": 2467}),
        (SANS, ("1:05", "12:48"), {"0:39": 39, "7:26": 446}),
    ],
)
def test_each_form(learn, font, name, typed, others):
    perception = learn(hud := Hud(font(name)), *typed)
    assert {text: score(perception, hud.draw(text, 9)) for text in others} == others


STYLES = {
    "outlined": {"font": BOLD, "outline": 2, "sky": (150, 200, 240)},
    "shaded": {"font": SERIF, "ink": (255, 240, 90), "foot": (255, 130, 20), "shadow": 2},
    "thin italic": {"font": SANS, "px": 26, "slant": 0.25},
    "pixel": {"font": BOLD, "px": 11, "blocks": 3},
    "segments": {"font": "segments", "ink": (255, 60, 40), "sky": (30, 30, 30)},
    "centred": {"font": SERIF, "at": (180, 60), "anchor": "mm"},
    "right-aligned, small": {"font": MONO, "px": 16, "at": (340, 30), "anchor": "rm"},
}


@pytest.mark.parametrize("style", STYLES)
def test_each_style_with_digits_that_were_never_typed(learn, font, style):
    given = STYLES[style]
    hud = Hud(**given | {"font": given["font"] if style == "segments" else font(given["font"])})
    perception = learn(hud, "25", "132")
    values = [0, 4, 7, 16, 38, 59, 100, 611, 870, 2904]
    assert [score(perception, jpeg(bgr(hud.draw(str(v), v)), 85)) for v in values] == values


def test_light_and_dark_swapped_but_not_dimmed(learn, font):
    day = Hud(font(MONO), ink=(80, 80, 80), sky=(225, 225, 225))
    perception = learn(day, "25", "132")
    assert score(perception, 255 - bgr(day.draw("748"))) == 748
    assert see(perception, bgr(day.draw("748")) // 2).screen == "unknown"
    assert score(perception, day.draw("96")) == 96


@pytest.mark.parametrize("anchor", ["lm", "mm", "rm"])
def test_a_number_that_outgrows_its_examples_is_never_shortened(learn, font, anchor):
    hud = Hud(font(BOLD), 26, {"lm": (110, 40), "mm": (180, 40), "rm": (250, 40)}[anchor], anchor)
    perception = learn(hud, "7", "25")
    for length in range(3, 26):
        text = "3815026497385102649738150"[:length]
        reading = see(perception, bgr(hud.draw(text)))
        if length < 12:
            assert reading.values["score"] == int(text)
        else:
            assert reading.values["score"] in (None, int(text)) and reading.screen == "playing"
    assert reading.measurements["score"].clipped


@pytest.mark.parametrize("colour", [(255, 255, 255, 255), (20, 20, 20, 255), (255, 200, 0, 170)])
def test_floating_text_gives_the_value_or_unknown(learn, font, colour):
    perception = learn(hud := Hud(font(BOLD)), "25", "1309", untyped=("468", "77"))
    rng, right = random.Random(1), 0
    for value in (16, 76, 1188, 340) * 3:
        assert score(perception, hud.draw(str(value - 4))) == value - 4
        picture = hud.draw(str(value))
        at = rng.randrange(10, 110), rng.randrange(-5, 50)
        ImageDraw.Draw(picture, "RGBA").text(at, "+4", colour, ImageFont.truetype(font(BOLD), 30))
        reading = see(perception, bgr(picture))
        assert reading.values["score"] in (value, None) and reading.screen == "playing"
        right += reading.values["score"] == value
    assert right >= 4


def test_a_stroke_that_video_has_tinted_is_not_lost(learn, font):
    hud = Hud(font(BOLD), ink=(80, 110, 85), sky=(210, 200, 160))
    perception = learn(hud, "35", "10")
    picture = bgr(hud.draw("8"))
    digit = np.flatnonzero(np.asarray(hud.mask("8")).any(axis=0))
    stroke = picture[:, digit[0] : digit[0] + 8]
    stroke[:] = cv2.add(stroke, (0, 0, 30, 0))
    picture[68:90] = (85, 75, 45)  # scenery that is near the ink's colour
    picture[45:55, digit[0] - 9 : digit[0] - 2] = (85, 85, 60)
    assert score(perception, picture) in (8, None)


def test_a_blinking_score_is_still_play_for_a_while(learn, font):
    perception = learn(hud := Hud(font(BOLD)), "25", "132")

    def screen(picture, time_s):
        reading = perception.see(Frame(bgr(picture), time_s, SIZE)).reading
        return reading.screen, reading.values["score"]

    assert screen(hud.draw("40"), 0) == ("playing", 40)
    assert screen(hud.draw(""), 0.5) == ("playing", None)
    assert screen(scenery(0, (200, 40, 40)), 0.6)[0] == screen(hud.draw(""), 3)[0] == "unknown"


def test_a_caption_marks_play_while_the_score_is_out(run, font):
    hud = Hud(font(BOLD), 26)
    rows = [{"picture": hud.draw(f"SCORE  {n}", n), "score": n} for n in (25, 132)]
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    reading = see(Perception(load_game("mine")), bgr(hud.draw("SCORE", 7)))
    assert (reading.screen, reading.values) == ("playing", {"score": None})


def test_the_score_is_told_from_a_high_score_that_equals_it(run, font):
    hud = Hud(font(BOLD), 22)
    rows = [{"picture": hud.draw(f"BEST {n}        {n}", n), "score": n} for n in (250, 132)]
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    assert score(Perception(load_game("mine")), hud.draw("BEST 999        486")) == 486


def test_a_high_score_is_not_chosen_for_being_clearer(run, font):
    hud = Hud(font(BOLD), 20)
    rows = [{"picture": hud.draw(f"BEST {n}    SCORE {n}", n), "score": n} for n in (876, 584)]
    right = hud.mask("BEST 876    SCORE 87").getbbox()[2]
    ImageDraw.Draw(rows[0]["picture"]).rectangle((right - 13, 40, right - 4, 47), (90, 80, 70))
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    assert score(Perception(load_game("mine")), hud.draw("BEST 999    SCORE 486")) == 486


def test_a_high_score_alone_is_refused(run, font):
    rows = [{"picture": Hud(font(BOLD), 22).draw(f"BEST {n}", n), "score": n} for n in (250, 132)]
    outcome = run("calibrate", "--game", "mine", "--examples", write_examples(rows), status=2)
    assert "captioned as a high score" in outcome.err


def test_a_speck_that_is_taken_for_a_digit_leaves_a_usable_pitch():
    glyphs = GlyphSet()
    glyphs.add(Glyph("7", np.ones((ROWS, 2), np.float32), confirmed=True))
    spec = TextLine(kind="text", format="{score}", box={"anchor": (0, 0), "edges": (0, 0, 1, 1)})
    assert Context(spec, glyphs).notation.pitch >= 8


def test_a_status_bar_above_the_game(learn, font):
    perception = learn(hud := Hud(font(BOLD)), "25", "132")
    image = cv2.copyMakeBorder(bgr(hud.draw("478")), 30, 0, 0, 0, cv2.BORDER_CONSTANT)
    cv2.putText(image, "12:45  M @", (8, 21), 0, 0.6, (255, 255, 255), 2)
    cv2.rectangle(image, (250, 8), (350, 22), (255, 255, 255), -1)
    snapshot = perception.see(Frame(image, 0, SIZE))
    assert snapshot.reading.values == {"score": 478} and snapshot.viewport.area.top == 30


def test_digits_that_play_confirms_are_kept_and_need_no_teacher(learn, font, monkeypatch):
    perception = learn(hud := Hud(font(SERIF)), "21", "12")
    assert [score(perception, hud.draw(str(n))) for n in range(1, 13)] == list(range(1, 13))
    perception.reader.keep_learned()
    assert Path("templates/mine/local/score-glyphs.png").is_file()
    monkeypatch.setattr(recogniser, "is_installed", lambda: False)
    monkeypatch.setattr(teacher, "recognise", None)
    assert score(Perception(load_game("mine")), hud.draw("3456789")) == 3456789


def test_without_the_recogniser_masks_are_learned(run, font, monkeypatch):
    monkeypatch.setattr(recogniser, "is_installed", lambda: False)
    hud = Hud(font(BOLD), sky=(20, 20, 60))
    rows = [{"picture": hud.draw(n), "score": n} for n in ("12", "345", "678", "90")]
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    assert load_game("mine").profile.fonts
    assert score(Perception(load_game("mine")), hud.draw("2960")) == 2960


@pytest.mark.parametrize(
    ("readings", "confirmed"),
    [
        (["5", "6", "7*", "9"], {"7"}),
        (["6", "7", "0*", "9"], set()),
        (["6", "7", "?*", "9"], {"8"}),
        (["16", "17", "13*", "19"], {"8"}),
        (["4", "5", "?*", "9"], set()),
        (["8", "9", "4*", "0"], set()),
    ],
)
def test_a_new_glyph_is_checked_against_its_neighbours(readings, confirmed):
    glyphs = GlyphSet()
    history = History(glyphs, "")
    for reading in readings:
        text, new = reading.rstrip("*"), Glyph(reading.rstrip("*")[-1], np.ones((34, 9), "f"))
        if reading.endswith("*") and new.label != UNREAD:
            glyphs.add(new)
        last = new if reading.endswith("*") else None
        history.add(text, [None] * (len(text) - 1) + [last], in_order=True)
    assert glyphs.digits == confirmed


def test_screenshots_in_no_order_do_not_rename_a_digit(learn, font):
    perception = learn(hud := Hud(font(BOLD)), "98", "37")
    numbers = [9] * 60 + [8, 17, 3, 13, 18]
    assert [score(perception, hud.draw(str(number))) for number in numbers] == numbers


def test_frames_of_one_play_correct_a_digit_that_the_teacher_misread(learn, font, monkeypatch):
    perception = learn(hud := Hud(font(BOLD)), "16", "79")
    recognise = teacher.recognise

    def misread(image):
        return [c._replace(text=c.text.replace("8", "3")) for c in recognise(image)]

    monkeypatch.setattr(teacher, "recognise", misread)
    pictures = (bgr(hud.draw(text)) for text in ("16", "17", "18", "19", "81"))
    frames = (Frame(picture, n / 10, SIZE) for n, picture in enumerate(pictures))
    assert [perception.see(frame).reading.values["score"] for frame in frames][2:] == [13, 19, 81]


@pytest.mark.parametrize(
    ("text", "form", "value"),
    [
        ("1,234", "", 1234), ("1.234", "", 1234), ("1,234K", "", 1234), ("1,23", "", 1.23),
        ("0,125", "", 0.125), ("1,234", ".3f", 1.234), ("1,234,5", "", None), ("12", ".1f", None),
        ("1:02:03", "m:ss", 3723), ("1:75", "m:ss", None), ("2,5B", "", 2_500_000_000),
    ],
)  # fmt: skip
def test_notation(text, form, value):
    assert parse(text, form) == value


def test_a_damaged_sheet_of_glyphs_is_named(learn, font, run):
    learn(Hud(font(BOLD)), "25", "132")
    cv2.imwrite("templates/mine/score-glyphs.png", np.zeros((20, 20), np.uint8))
    assert "score-glyphs.png is not a sheet" in run("read", "0.png", "--game", "mine", status=2).err


def test_a_sheet_keeps_the_digits_of_another_run():
    ours, theirs, shares = GlyphSet(), GlyphSet(), np.ones((ROWS, 9), np.float32)
    ours.add(Glyph("6", shares, confirmed=True))
    theirs.add(Glyph("3", shares, confirmed=True))
    assert GlyphSet(ours.sheet(theirs.sheet())).digits == {"3", "6"}


def test_a_pale_hairline_is_still_a_1(learn):
    perception = learn(hud := Hud("segments"), "121", "20")
    picture = hud.draw("22", 9)
    one = ImageChops.subtract(hud.mask("221"), hud.mask("22"))
    picture.paste((255, 255, 255), mask=one.point(lambda level: round(0.62 * level)))
    assert score(perception, picture) in (221, None)

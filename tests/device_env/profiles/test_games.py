"""Finding and checking profiles."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from device_env.common.errors import InputError
from device_env.profiles.games import BUILT_IN, first_game, game_names, load_game
from device_env.vision.reader import Reader
from tests.drawn import bgr
from tests.support import ROOT

PRACTICE = (BUILT_IN / "practice/profile.yaml").read_text()


def write(text, encoding="utf-8"):
    Path("templates/mine").mkdir(parents=True)
    Path("templates/mine/profile.yaml").write_bytes(text.encode(encoding))


def test_a_profile_can_extend_a_built_in_one():
    write("version: 1\nextends: practice\nreward: {time_weight: 2}\n")
    game = load_game("mine")
    assert (game.profile.reward.time_weight, game.profile.reward.fail) == (2, -0.6)
    assert game.picture("digits/8.png") is not None
    assert game_names() == ["mine", "balloma", "neverball", "practice"]
    assert first_game(lambda profile: profile.app == game.profile.app) == "practice"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_profiles_as_editors_save_them(encoding):
    write(("# café\n" + PRACTICE).replace("\n", "\r\n"), encoding)
    assert load_game("templates/mine").profile == load_game("practice").profile


def test_calibration_lies_over_a_profile_without_changing_it():
    shutil.copytree(BUILT_IN / "practice", "templates/mine", ignore=shutil.ignore_patterns("local"))
    load_game("mine").draft({"rate_hz": 9}, {"fail.png": np.zeros((2, 3, 3), np.uint8)}).save()
    assert Path("templates/mine/profile.yaml").read_text() == PRACTICE
    assert load_game("mine").profile.rate_hz == 9
    assert load_game("mine").picture("fail.png").shape == (2, 3, 3)


def test_a_calibrated_folder_can_be_moved_and_renamed():
    load_game("balloma").draft({"rate_hz": 9}, {}).save()
    shutil.move("templates/balloma", "elsewhere")
    assert (load_game("elsewhere").profile.rate_hz, load_game("balloma").profile.rate_hz) == (9, 5)


def test_a_line_of_digits_is_written_without_its_kind():
    named = load_game("practice", {"numbers": {"timer": {"kind": "digits"}}}).profile
    assert named == load_game("practice").profile
    assert "kind" not in named.model_dump()["numbers"]["timer"]


def test_balloma_ships_no_artwork():
    shipped = [p.name for p in (BUILT_IN / "balloma").iterdir() if p.name != "local"]
    assert shipped == ["profile.yaml"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "version 2.*Upgrade"),
        ("version: 1", "", "no valid format version"),
        ("rate_hz", "rate_hs", "rate_hs: unknown key .did you mean 'rate_hz'"),
        ("rate_hz: 5", "rate_hz: fast", "rate_hz: .*number.*'fast'"),
        ("rate_hz: 5", "rate_hz: 5\nrate_hz: 6", "line 5: the key 'rate_hz' is given twice"),
        ("rate_hz: 5", "rate_hz: [5", "line \\d+"),
        ("rate_hz: 5", "rate_hz: !!python/object/apply:os.getcwd []", "line 4"),
        ("  playing:", "\tplaying:", "spaces, not tabs"),
        ("rate_hz: 5", "rate_hz:\xa05", "Line 4 has a non-breaking space"),
        ("app: org.", "app: x; org.", "app: "),
        ("image: fail.png", "image: ../fail.png", "inside the profile's folder"),
        ("image: fail.png", "image: 'C:\\fail.png'", "inside the profile's folder"),
        ('ink: "#ffc496"', "ink: peach", "colour in quotes"),
        ("shows: [counter, timer]", "shows: [score]", "names 'score'"),
        ("  timer:", "  timer:\n    kind: dial", "numbers.timer: kind must be one of: digits"),
        ("  timer:", "  timer:\n    grow: 2", "numbers.timer.grow: unknown key .did you mean"),
        ("{time:.1f}", "{time.__class__}", "must be in quotes, like"),
        ("[0.16, 0.085, 0.52, 0.185]", "[0.52, 0.085, 0.16, 0.185]", "left, top, right, bottom"),
    ],
)
def test_a_broken_profile_names_its_fault(old, new, message):
    write(PRACTICE.replace(old, new))
    with pytest.raises(InputError, match=message) as error:
        load_game("mine")
    assert "profile.yaml" in str(error.value)


def test_the_small_profile_of_the_docs_reads_a_game(font):
    text = (ROOT / "docs/profiles.md").read_text(encoding="utf-8")
    (folder := Path("templates/runner")).mkdir(parents=True)
    (folder / "profile.yaml").write_text(
        text.partition("## A whole small")[2].partition("```yaml\n")[2].partition("```")[0]
    )
    draw = ImageDraw.Draw(picture := Image.new("RGB", (360, 780), "#246"))
    face = ImageFont.truetype(font("DejaVuSans-Bold"), 25)
    draw.text((15, 27), "120", "white", face, "lm")
    play = bgr(picture)
    draw.text((180, 390), "GAME OVER", "white", face, "mm")
    picture.crop((83, 376, 277, 404)).save(folder / "fail.png")
    reader = Reader(load_game("runner"))
    readings = [reader.read(image) for image in (play, play, play, bgr(picture))]
    assert [(r.screen, r.values["score"]) for r in readings[2:]] == [
        ("playing", 120),
        ("fail", 120),
    ]

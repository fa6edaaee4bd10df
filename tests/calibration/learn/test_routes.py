"""The columns of an examples file that say where a screen leads, by which key, and its outcome."""

from pathlib import Path

import pytest
from PIL import ImageDraw, ImageFont

from calibration.sources.sheet import read_examples
from device_env.profiles.games import load_game
from tests.drawn import Hud, write_examples


@pytest.fixture
def rows(font):
    hud = Hud(font("DejaVuSans-Bold"))

    def menu(title, seed, **cells):
        picture = hud.draw("", seed)
        ImageDraw.Draw(picture).text(
            (180, 260), title, "white", ImageFont.truetype(hud.font, 40), "mm"
        )
        return {"picture": picture, **cells}

    return [
        {"picture": hud.draw("120"), "score": 120, "key": "Escape", "leads_to": "Title"},
        {"picture": hud.draw("345", 1), "score": 345},
        menu("TIME IS UP", 2, screen="timeout", key="r", leads_to="title", counts_as="fail"),
        menu("NEW GAME", 3, screen="title", key="Space"),
        menu("NO FUEL", 4, screen="timeout"),
    ]


def test_they_reach_the_profile_and_every_look_of_the_screen(run, rows):
    for _ in range(2):
        said = run("calibrate", "--game", "mine", "--examples", write_examples(rows)).err
        screens = load_game("mine").profile.screens
        assert {name: (s.key, s.leads_to, s.counts_as) for name, s in screens.items()} == {
            "playing": ("esc", "title", None),
            "timeout": ("r", "title", "fail"),
            "timeout_2": ("r", "title", "fail"),
            "title": ("space", "playing", None),
        }
        assert "no button" not in said and "left out" not in said
    assert run("read", "--game", "mine", "--json", "4.png").json[0]["screen"] == "fail"


@pytest.mark.parametrize(
    ("row", "cells", "error"),
    [
        (2, {"key": "ctrl"}, "line 4: the key 'ctrl' must be a letter, a digit or one of"),
        (2, {"leads_to": "titel"}, "(line 4): leads_to names 'titel', which is no screen (did you"),
        (2, {"leads_to": "3"}, "line 4: leads_to '3' needs a name of English letters"),
        (2, {"counts_as": "lost"}, "counts_as names 'lost', which is no screen"),
        (2, {"counts_as": "playing"}, "counts_as cannot join 'playing'"),
        (3, {"counts_as": "timeout"}, "'timeout' itself counts as 'fail'"),
        (3, {"leads_to": "timeout"}, "goes round in a circle"),
        (4, {"key": "x"}, "the key 'r' in 2.png (line 4), and 'x' in 4.png (line 6)"),
        (4, {"screen": "other", "key": "x"}, "a picture of 'other' is no screen"),
    ],
)
def test_a_bad_cell_is_named(run, rows, row, cells, error):
    rows[row] |= cells
    said = run("calibrate", "--game", "mine", "--examples", write_examples(rows), status=2).err
    assert error in " ".join(said.split()) and not Path("templates").exists()


def test_a_number_of_play_may_still_be_named_key(rows):
    counted = [{"picture": row["picture"], "key": row["score"]} for row in rows[:2]]
    examples = read_examples(Path(write_examples(counted)))
    assert [(e.numbers, e.route) for e in examples] == [({"key": "120"}, {}), ({"key": "345"}, {})]

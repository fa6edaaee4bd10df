"""Real games' scores, final scores on end screens, and what a refusal says."""

from pathlib import Path

import cv2
import pytest
from PIL import ImageDraw, ImageFont

from device_env.profiles.games import load_game
from tests.calibration.learn.test_examples import write
from tests.drawn import Hud, bgr, scenery, write_examples
from tests.support import csv_rows

GAMES = ("chrome-dino", "flappy-bird", "fruit-ninja", "hill-climb-racing", "subway-surfers")


@pytest.mark.parametrize("typed", [2, 99])
@pytest.mark.parametrize("game", GAMES)
def test_real_games_without_boxes(run, real, game, typed):
    folder = real / "scores" / game
    rows = [row | {"file": folder / row["file"]} for row in csv_rows(folder / "examples.csv")]
    rows[typed:] = [row | {"score": row["score"] and "?"} for row in rows[typed:]]
    run("calibrate", "--game", "mine", "--examples", write(rows))
    tests = csv_rows(folder / "tests.csv")
    read = run("read", *(folder / row["file"] for row in tests), "--game", "mine", "--json").json
    assert [(line["screen"], line["values"]["score"]) for line in read] == [
        (row["screen"], int(row["score"]) if row["score"] else None) for row in tests
    ]


@pytest.fixture
def hud(font):
    return Hud(font("DejaVuSans-Bold"))


def test_two_labels_of_plain_strokes(run):
    hud = Hud("segments")
    rows = [{"picture": hud.draw(str(n), n), "score": "?"} for n in (20, 3, 46)]
    rows += [{"picture": hud.draw(str(n), n), "score": n} for n in (11, 1)]
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    read = run("read", *(f"{n}.png" for n in range(5)), "--game", "mine", "--json").json
    assert [line["values"]["score"] for line in read] == [20, 3, 46, 11, 1]


def ended(hud, final):
    picture = scenery(1)
    pen = ImageDraw.Draw(picture)
    pen.text((180, 220), "GAME OVER", "yellow", ImageFont.truetype(hud.font, 42), "mm")
    pen.text((180, 330), str(final), "orange", ImageFont.truetype(hud.font, 50), "mm")
    return picture


@pytest.mark.parametrize(
    ("shown", "final", "paid"),
    [
        ([0, 100, 100, 200, 300], "", [0, 100, 100, 100, 0]),
        ([0, 1, 2, 90], "", [1, 1, 0, 88]),
        ([0, 4, 8], 46, [4, 4, 38]),
        ([0, 4, 8], 3, [4, 4, 0]),
    ],
)
def test_every_point_is_paid_by_the_end(run, hud, shown, final, paid):
    rows = [{"picture": hud.draw(str(n), n), "score": n} for n in (25, 132)]
    rows.append({"picture": ended(hud, 570), "screen": "fail", "score": 570})
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    Path("play").mkdir()
    for n, picture in enumerate([*(hud.draw(str(value)) for value in shown), ended(hud, final)]):
        cv2.imwrite(f"play/{n}.png", bgr(picture))
    summary = run("replay", "play", "--game", "mine", "--out", "out", "--json").json
    assert [10 * float(row["reward_score"]) for row in csv_rows("out/steps.csv")] == pytest.approx(
        paid
    )
    assert summary[0]["values"] == {"score": sum(paid)}


def test_a_number_on_an_end_screen_counts_only_if_its_row_shows_it(run, hud):
    best = ended(hud, 27)
    best.paste("white", mask=hud.mask("950"))
    rows = [{"picture": hud.draw(str(n), n), "score": n} for n in (25, 132)]
    rows.append({"picture": best, "screen": "fail"})
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    assert not load_game("mine").profile.screens["fail"].numbers


def test_a_refusal_lists_every_picture_and_keeps_the_screens(run, hud):
    rows = [{"picture": hud.draw(f"{n}m", n), "score": n + 500} for n in range(11, 18)]
    rows.append({"picture": ended(hud, ""), "screen": "fail"})
    outcome = run("calibrate", "--game", "mine", "--examples", write_examples(rows), status=2)
    assert "Looking for 'score'" in outcome.out
    for n in range(7):
        assert f"{n}.png (line {n + 2}): score is labelled {511 + n}" in outcome.err
        assert f"'{11 + n}m'" in outcome.err
    assert len(list(Path("refused/mine").glob("*.png"))) == 7
    assert not load_game("mine").profile.numbers
    assert run("read", "7.png", "--game", "mine", "--json").json[0]["screen"] == "fail"
    assert (
        "The nearest screen is 'fail', whose template scores 0."
        in run("read", "0.png", "--game", "mine").out
    )

    rows = [row | {"score": row["score"] - 500} for row in rows[:2]]
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    profile = load_game("mine").profile
    assert "fail" in profile.screens and list(profile.reward.numbers) == ["score"]


def test_a_column_that_has_no_typed_label_is_an_error(run, hud):
    rows = [{"picture": hud.draw(str(n)), "score": "?"} for n in (25, 132)]
    error = run("calibrate", "--game", "mine", "--examples", write_examples(rows), status=2).err
    assert "Every label of 'score' is a ?" in error and not Path("templates").exists()


def test_a_game_on_black_keeps_its_top(run, font):
    hud = Hud(font("DejaVuSans-Bold"), 16, (8, 20), sky=(0, 0, 0))

    def draw(n):
        picture = hud.draw("")
        picture.paste((0, 0, 0), (0, 0, 360, 640))
        picture.paste((255, 255, 255), mask=hud.mask(str(n)))
        picture.paste((60, 160, 60), (0, 60, 360, 640))
        return picture

    rows = [{"picture": draw(n), "score": n} for n in (25, 132)]
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    cv2.imwrite("new.png", bgr(draw(470)))
    assert run("read", "new.png", "--game", "mine", "--json").json[0]["values"] == {"score": 470}


def test_the_search_goes_on_past_a_high_score(run, font):
    """The typed scores are records, and the detector finds a captioned line before a lone digit."""
    hud = Hud(font("DejaVuSans-Bold"), 22)
    best = Hud(hud.font, 22, (340, 50), "rm")

    def draw(score, record):
        picture = hud.draw(str(score), score)
        picture.paste("white", mask=best.mask(f"BEST {record}"))
        return picture

    rows = [{"picture": draw(n, n), "score": n} for n in (1, 7)]
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    cv2.imwrite("new.png", bgr(draw(3, 7)))
    assert run("read", "new.png", "--game", "mine", "--json").json[0]["values"] == {"score": 3}

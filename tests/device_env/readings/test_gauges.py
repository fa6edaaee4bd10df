"""Bars and icons: learned from examples, paid for, and ending an episode."""

from pathlib import Path

import cv2
import pytest
import yaml
from PIL import ImageDraw

from device_env.profiles.games import load_game
from device_env.vision.perception import Perception
from tests.drawn import Hud, bgr, write_examples
from tests.support import csv_rows, jpeg, see


def screen(hud, score, fuel, lives, seed=0, upright=False):
    """The bar turns from green to red as it empties. A lost life leaves its outline."""
    picture = hud.draw(str(score), seed)
    pen, colour = ImageDraw.Draw(picture), (40, 200, 60) if fuel > 0.3 else (220, 50, 40)
    if upright:
        pen.rectangle((318, 198, 342, 402), (25, 25, 25), "white", 2)
        pen.rectangle((321, 400 - 200 * fuel, 339, 400), colour) if fuel else None
    else:
        pen.rectangle((18, 98, 222, 122), (25, 25, 25), "white", 2)
        pen.rectangle((20, 101, 20 + 200 * fuel, 119), colour) if fuel else None
    for life in range(5):
        x = 200 + 30 * life
        heart = [(x, 26), (x + 6, 20), (x + 12, 26), (x + 18, 20), (x + 24, 26), (x + 12, 44)]
        pen.polygon(heart, (240, 40, 90) if life < lives else None, (240, 40, 90))
    return picture


@pytest.fixture
def learned(run, font):
    def learned(boxes=False, upright=False):
        hud = Hud(font("DejaVuSans-Bold"))
        rows = [
            {"picture": screen(hud, score, fuel / 100, lives, score, upright), "score": score}
            | {"fuel": f"{fuel}%", "lives": lives}
            for score, fuel, lives in ((25, 80, 4), (132, 45, 2))
        ]
        if boxes:
            rows[0] |= {"box_fuel": "10 90 230 130", "box_lives": "190 12 355 52"}
        run("calibrate", "--game", "mine", "--examples", write_examples(rows))
        return hud

    return learned


@pytest.mark.parametrize("how", [{}, {"boxes": True}, {"upright": True}])
def test_a_share_and_a_count_from_two_examples(learned, how):
    hud, perception = learned(**how), Perception(load_game("mine"))
    for lives, fuel in enumerate((0, 0.1, 0.28, 0.5, 0.93, 1)):
        image = bgr(screen(hud, 7, fuel, lives, lives, how.get("upright")))
        for shown in (image, jpeg(image, 70), (image * 0.8).astype("uint8")):
            values = see(perception, shown).values
            assert values == {"score": 7, "fuel": pytest.approx(fuel, abs=0.03), "lives": lives}


def test_what_is_covered_is_unknown(learned):
    picture = screen(learned(), 7, 0.5, 3)
    ImageDraw.Draw(picture).rectangle((90, 90, 160, 130), (90, 90, 250))
    ImageDraw.Draw(picture).rectangle((225, 10, 275, 50), (240, 40, 90))
    values = see(Perception(load_game("mine")), bgr(picture)).values
    assert values == {"score": 7, "fuel": None, "lives": None}


@pytest.mark.parametrize(
    ("limits", "steps", "outcome"),
    [
        ({"lives": {"at_most": 0}}, 5, "fail"),
        ({"fuel": {"at_least": 0.9, "counts_as": "success"}}, 3, "success"),
    ],
)
def test_both_are_paid_for_and_end_an_episode(learned, run, limits, steps, outcome):
    hud, path = learned(), Path("templates/mine/profile.yaml")
    profile = yaml.safe_load(path.read_text())
    terms = {"lives": {"weight": 1, "goes": "down"}, "fuel": {"weight": 2, "goes": "both"}}
    path.write_text(yaml.safe_dump(profile | {"limits": limits, "reward": {"numbers": terms}}))
    Path("play").mkdir()
    for n, state in enumerate([(0.5, 3), (0.4, 2), (1, 2), (1, 1), (1, 0), (1, 0), (1, 0), (1, 0)]):
        cv2.imwrite(f"play/{n}.png", bgr(screen(hud, 7, *state)))
    run("replay", "play", "--game", "mine", "--out", "out")
    rows = [row for row in csv_rows("out/steps.csv") if row["episode"] == "1"]
    assert (len(rows), rows[-1]["outcome"], rows[-1]["done"]) == (steps, outcome, "True")
    assert [float(row["reward_lives"]) for row in rows[:3]] == [-1, 0, -1]
    assert [float(row["reward_fuel"]) for row in rows[:2]] == pytest.approx([-0.2, 1.2], abs=0.05)


@pytest.mark.parametrize("typed", [("45%", "20%"), ("55%", "30%")])
def test_rough_labels_and_more_icons_than_any_example(run, font, typed):
    hud = Hud(font("DejaVuSans-Bold"))
    rows = [
        {"picture": screen(hud, score, fuel, lives), "score": score, "fuel": label, "lives": lives}
        for score, fuel, lives, label in zip((25, 132), (0.5, 0.25), (1, 0), typed, strict=True)
    ]
    rows[0]["box_lives"] = "195 12 230 52"
    run("calibrate", "--game", "mine", "--examples", write_examples(rows))
    for fuel, lives in ((0.9, 2), (1, 5)):
        values = see(Perception(load_game("mine")), bgr(screen(hud, 7, fuel, lives))).values
        assert values == {"score": 7, "fuel": pytest.approx(fuel, abs=0.02), "lives": lives}

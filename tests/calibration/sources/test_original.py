import json
import shutil
from pathlib import Path

import pytest

from device_env.profiles.games import load_game


@pytest.fixture
def config(real):
    shutil.copytree(real / "balloma/original", "original", copy_function=shutil.copyfile)
    for folder in ("original", "original/data", "original/data/digits"):
        Path(folder).chmod(0o755)
    return Path("original/config.json")


def edit(config, section, **changes):
    data = json.loads(config.read_text())
    data[section].update(changes)
    config.write_text(json.dumps(data))


def test_import_then_read_with_no_phone(run, real):
    imported = run(
        "calibrate", "--game", "balloma", "--import", real / "balloma/original/config.json"
    )
    assert "no mask, and read as unknown: 8 9" in imported.err
    pictures = [real / f"balloma/{n}.png" for n in ("playing_a20", "fail_s8", "fail_s8_small")]
    lines = run("read", "--json", *pictures).json
    assert [line["screen"] for line in lines] == ["playing", "fail", "fail"]
    assert lines[0]["values"] == {"diamonds": 0, "diamonds_total": 7, "time": 0.0}
    assert (lines[0]["source"], lines[0]["frame"]) == (str(pictures[0]), 0)


def test_its_settings_are_taken(run, config):
    edit(
        config,
        "scores",
        time_importance=0.5,
        diamonds_importance=0.4,
        digits_mask_addr="data\\digits",
    )
    run("calibrate", "--import", config)
    game = load_game("balloma")
    profile = game.profile
    assert (profile.reward.time_weight, profile.reward.numbers["diamonds"].weight) == (0.5, 0.4)
    taps = [
        profile.screens[name].button.pixel((2960, 1440)) for name in ("fail", "playing", "pause")
    ]
    assert taps == [
        pytest.approx(tap, abs=0.5) for tap in ((640, 1110), (2765.6, 187.2), (2624, 552))
    ]
    assert profile.observations["original"].box.rect((296, 144)) == (0, 28, 296, 112)
    assert game.picture("digits/7.png") is not None


def test_a_missing_picture_is_a_warning(run, config):
    Path("original/data/game_score_s8.png").unlink()
    assert "success" in run("calibrate", "--import", config).err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda config: config.write_text("{"), "line 1"),
        (lambda config: edit(config, "scores", state_area=[1, 2]), "scores.state_area"),
        (
            lambda config: edit(config, "done_comparison_data", coords_done_fail=[9, 1, 2, 3]),
            "edges",
        ),
        (lambda _: shutil.rmtree("original/data"), "None of the images"),
        (lambda _: Path("original/data/digits/3.png").write_text("3"), "3.png is not a picture"),
    ],
)
def test_a_broken_import_writes_nothing(run, config, damage, message):
    damage(config)
    assert message in run("calibrate", "--import", config, status=2).err
    assert not Path("templates").exists()

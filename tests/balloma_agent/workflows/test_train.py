"""`train` and `play` with no phone."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
import yaml

from balloma_agent import evaluate
from tests.support import csv_rows

QUICK = ("--seconds", 4, "--set", "learner.warmup_steps=20")


def repeatable(folder):
    return [
        {k: v for k, v in row.items() if k != "timestamp"}
        for row in csv_rows(f"{folder}/steps.csv")
    ]


def test_with_no_phone_it_goes_virtual_and_says_so_first(run, shelf):
    outcome = run("train", "--episodes", 2, *QUICK)
    assert outcome.out.startswith("No phone is attached, so this uses the virtual phone.\n")
    assert all(word in outcome.out for word in ("episode", "score", "best", "win rate", "steps/s"))
    assert "\x1b" not in outcome.out
    (folder,) = Path("runs").iterdir()
    assert csv_rows(folder / "steps.csv")[-1]["episode"] == "2"


def test_with_no_adb_it_goes_virtual_and_names_the_fix(run):
    first = run("train", "--agent", "random", "--steps", 2).out.splitlines()[0]
    assert "virtual phone" in first and "platform tools" in first


def test_steps_csv(run):
    run("train", "--agent", "random", "--seed", 1, "--episodes", 8, "--seconds", 8, "--out", "r")
    header = Path("r/steps.csv").read_text().splitlines()[0]
    assert header.startswith("episode,step,reward,loss,done,timestamp,vector_size,angle,speed,")
    rows = csv_rows("r/steps.csv")
    assert (rows[0]["episode"], rows[0]["step"], rows[0]["loss"], rows[0]["device"]) == (
        "1",
        "0",
        "",
        "virtual",
    )
    assert {(row["outcome"], row["done"]) for row in rows} == {
        ("", "False"),
        ("time", "False"),
        ("fail", "True"),
    }
    assert float(rows[1]["timestamp"]) - float(rows[0]["timestamp"]) == pytest.approx(
        0.2, abs=0.002
    )
    assert float(rows[0]["timestamp"]) == pytest.approx(time.time(), abs=600)
    for row in rows:
        action, swipe = int(row["action"]), (row["vector_size"], row["angle"], row["speed"])
        assert swipe == (("108.0", f"{45.0 * (action - 1)}", "100") if action else ("", "", ""))
        terms = [
            float(value) for name, value in row.items() if name.startswith("reward_") and value
        ]
        assert sum(terms) == pytest.approx(float(row["reward"]), abs=1e-6)


@pytest.mark.parametrize(("flag", "limit", "steps"), [("--steps", 7, 7), ("--minutes", 0.05, 15)])
def test_the_run_ends_at_its_limit(run, flag, limit, steps):
    run("train", "--agent", "random", "--seed", 0, flag, limit, "--out", "r")
    assert len(csv_rows("r/steps.csv")) == steps


@pytest.mark.parametrize("agent", ["dqn", "ddpg"])
def test_saved_settings_repeat_the_run_and_it_plays(run, agent):
    run("train", "--agent", agent, "--steps", 50, "--level", 2, *QUICK, "--out", "a")
    run("train", "--config", "a/settings.yaml", "--out", "b")
    assert torch.cuda.is_available() or repeatable("a") == repeatable("b")
    assert any(row["loss"] for row in csv_rows("b/steps.csv"))
    played = [run("play", "a", "--episodes", 2, "--seed", 3, "--json").json for _ in range(2)]
    assert played[0] == played[1]
    *episodes, summary = played[0]
    assert (summary["episodes"], summary["steps"]) == (2, sum(e["steps"] for e in episodes))
    assert {"wins", "win_rate", "mean_return"} < set(summary)


def test_flags_win_over_the_file(run):
    Path("c.yaml").write_text("agent: random\nsteps: 9\nreward: {fail: -5, success: 7}\n")
    run("train", "--config", "c.yaml", "--steps", 3, "--set", "reward.fail=-1", "--out", "r")
    saved = yaml.safe_load(Path("r/settings.yaml").read_text())
    assert (saved["steps"], saved["reward"]["fail"], saved["reward"]["success"]) == (3, -1, 7)


def test_the_originals_settings_train(run):
    original = ("--actions", "original", "--observation", "original", "--reward", "original")
    run(
        "train",
        "--steps",
        24,
        *original,
        "--set",
        "learner.warmup_steps=20",
        "--set",
        "learner.replay_size=500",
        "--out",
        "r",
    )
    rows = csv_rows("r/steps.csv")
    assert {(row["vector_size"], row["speed"]) for row in rows} == {("50.0", "500"), ("", "")}


def test_play_keeps_the_view_that_it_was_trained_with(run):
    run("train", "--steps", 3, *QUICK, "--out", "r")
    Path("templates/practice").mkdir(parents=True)
    changed = "version: 1\nextends: practice\nobservations: {centre: {width: 64}}\n"
    Path("templates/practice/profile.yaml").write_text(changed)
    assert run("play", "r", "--episodes", 1, "--json").json[-1]["episodes"] == 1


class Payload:
    def __reduce__(self):
        return (Path("ran").touch, ())


@pytest.mark.parametrize(
    ("content", "message"),
    [(Payload(), "damaged"), ([1], "damaged"), ({"version": 99}, "version 99")],
)
def test_a_foreign_checkpoint_is_refused_and_runs_nothing(run, content, message):
    run("train", "--agent", "random", "--steps", 1, "--out", "r")
    torch.save(content, "r/checkpoints/latest.pt")
    assert message in run("play", "r", status=2).err
    assert not Path("ran").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_saves(stop):
    command = [sys.executable, "-m", "balloma_agent", "train", "--device", "virtual", "--out", "r"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as train:
        next(line for line in train.stdout if line.startswith("episode"))
        train.send_signal(stop)
        out, err = train.communicate(timeout=60)
    assert (train.returncode, err) == (130, "")
    assert "Saved in r" in out
    saved = torch.load("r/checkpoints/latest.pt", weights_only=True)
    assert saved["steps"] == saved["state"]["steps"] == len(csv_rows("r/steps.csv"))


def test_ctrl_c_does_not_wait_for_a_reset(run, monkeypatch):
    def lost(self, untouched):
        signal.raise_signal(signal.SIGINT)
        pytest.fail("the reset went on")

    monkeypatch.setattr("device_env.recovery.menus.MenuNavigator.restart", lost)
    assert "Error" not in run("train", "--agent", "random", status=130).err


def test_play_cannot_change_what_the_weights_depend_on(run):
    run("train", "--agent", "random", "--steps", 1, "--out", "r")
    assert "fixed by the run" in run("play", "r", "--set", "observation=original", status=2).err


def test_a_game_that_goes_on_after_the_time_limit_counts_its_points_once(run):
    (folder := Path("templates/endless")).mkdir(parents=True)
    (folder / "profile.yaml").write_text(
        "version: 1\nextends: practice\nscreens: {success: null, playing: {button: null}}\n"
        "reward: {time_weight: 0, numbers: {diamonds: null, time: {weight: 1}}}"
    )
    played = evaluate(lambda _: 0, device="virtual", game="endless", seconds=2, episodes=3)
    ends = [row for row in csv_rows(played["folder"] / "steps.csv") if row["outcome"]]
    assert float(ends[-1]["read_time"]) > 5.5
    assert [float(row["score"]) for row in ends] == pytest.approx([2, 2, 2], abs=0.5)

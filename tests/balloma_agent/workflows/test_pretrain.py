"""Demonstrations, pre-training, another run's weights, and evaluation."""

import json
import math
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from playwright.sync_api import expect

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.resolve import resolve
from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout.recorded import transitions
from balloma_agent.runs.folder import RunFolder
from balloma_agent.runs.stats import wilson_interval
from device_env.backends.android.getevent import Touchscreen
from tests.support import FIXTURES, csv_rows, eventually, virtual_env

VIRTUAL = ("--device", "virtual")
RECORDING = FIXTURES / "recording-v1"


def test_a_demonstration_looks_as_live_play_did(run):
    run("record", *VIRTUAL, "--episodes", 1, "--seconds", 6, "--seed", 1, "--out", "demos")
    quiet, env = Terminal(quiet=True), virtual_env()[0]
    shown = list(transitions(["demos"], *resolve(RunSettings(device="virtual"), quiet), quiet))
    env.reset(seed=1)
    errors = [env.step(one.action)[0] - one.next_observation.astype(int) for one in shown]
    assert len(errors) > 20 and np.abs(errors).mean() < 0.8


def test_a_clone_of_the_script_gathers_diamonds(run):
    run("record", *VIRTUAL, "--episodes", 4, "--seed", 1, "--out", "demos")
    run(
        "train",
        *VIRTUAL,
        "--agent",
        "bc",
        "--demos",
        "demos",
        "--set",
        "learner.updates=800",
        "--seed",
        0,
        "--episodes",
        1,
        "--out",
        "r",
    )
    summary = run("play", "r", *VIRTUAL, "--seed", 2, "--seconds", 15, "--json").json
    assert sum(episode["values"]["diamonds"] for episode in summary[:-1]) > 20
    low, high = summary[-1]["win_rate_interval"]
    assert low <= summary[-1]["win_rate"] <= high


@pytest.mark.parametrize("agent", ["dqn", "ddpg"])
@pytest.mark.parametrize("flag", ["--demos", "--pretrain"])
def test_recordings_are_learned_from_before_play(run, agent, flag):
    steps = sum(
        episode["steps"] for episode in json.loads(RECORDING.with_suffix(".json").read_text())
    )
    out = run(
        "train",
        *VIRTUAL,
        "--agent",
        agent,
        flag,
        RECORDING,
        "--steps",
        1,
        "--set",
        "learner.pretrain_updates=7",
        "--out",
        "r",
    ).out
    assert f"Read {steps} steps in 3 episodes" in out
    state = torch.load("r/checkpoints/latest.pt")["state"]
    optimizer = state["parts"]["optimizer" if agent == "dqn" else "critic"]
    assert optimizer["state"][0]["step"] >= 7


def test_a_run_starts_from_another_on_another_level(run):
    run("train", *VIRTUAL, "--steps", 5, "--seed", 1, "--out", "a")
    run("train", *VIRTUAL, "--steps", 5, "--seed", 2, "--level", 2, "--init", "a", "--out", "b")
    first, second = (torch.load(f"{name}/checkpoints/latest.pt")["weights"] for name in "ab")
    assert all(torch.equal(first[name], second[name]) for name in first)


def test_the_networks_shape_comes_with_its_weights(run):
    narrow = ("--set", "learner.features=32", "--set", "learner.highest_value=50")
    run("train", *VIRTUAL, "--steps", 5, *narrow, "--out", "a")
    run("train", *VIRTUAL, "--steps", 5, "--init", "a", "--out", "b")
    learner = RunFolder(Path("b")).settings().learner
    assert (learner["features"], learner["highest_value"]) == (32, 50)
    wider = ("--set", "learner.highest_value=500")
    err = run("train", *VIRTUAL, "--init", "a", *wider, status=2).err
    assert "need learner.highest_value to be 50" in err


def test_a_preset_wins_over_a_runs_own_settings(run):
    run("train", *VIRTUAL, "--steps", 1, "--out", "a")
    run("train", "--config", "a/settings.yaml", "--set", "learner.preset=textbook", "--out", "b")
    assert RunFolder(Path("b")).settings().learner["n_step"] == 1


def test_a_loss_that_is_no_number_ends_the_run(run):
    wild = ("--set", "learner.learning_rate=1e+30", "--set", "learner.warmup_steps=20")
    assert "no longer a number" in run("train", *VIRTUAL, *wild, "--steps", 99, status=1).err


def test_a_recording_without_actions_is_no_demonstration(run):
    run("record", *VIRTUAL, "--agent", "none", "--steps", 5, "--out", "idle")
    assert "holds no actions" in run("train", *VIRTUAL, "--demos", "idle", status=2).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--agent", "bc"), "Give them with --demos"),
        (("--demos", "nowhere"), "holds no recording"),
        (("--demos", RECORDING, "--rate", 10), "Give --rate 5"),
        (("--demos", RECORDING, "--actions", "tap"), "holds no actions that 'tap' can make"),
        (("--init", "nowhere"), "is not a run folder"),
        (("--set", "learner.preset=best"), "preset must be one of: gymnasium, textbook"),
        (("--set", "learner.bins=1"), "bins"),
        (("--accelerator", "tpu"), "accelerator"),
    ],
)
def test_what_cannot_be_used_is_refused_before_play(run, flags, message):
    assert message in run("train", *VIRTUAL, *flags, "--out", "r", status=2).err
    assert not Path("r").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has CUDA")
def test_an_absent_accelerator_is_refused(run):
    assert "finds no cuda device" in run("train", *VIRTUAL, "--accelerator", "cuda", status=2).err


def test_evaluation_episodes_count_as_play_and_choose_the_best(run):
    settings = {
        "evaluation.every_steps": 40,
        "evaluation.episodes": 2,
        "evaluation.steps": 15,
        "learner.warmup_steps": 20,
    }
    out = run(
        "train",
        *VIRTUAL,
        "--steps",
        200,
        "--seconds",
        2,
        "--seed",
        0,
        "--out",
        "r",
        *(f"--set={k}={v}" for k, v in settings.items()),
    ).out
    rows = csv_rows("r/steps.csv")
    flags = ["False", *(row["evaluation"] for row in rows)]
    starts = [i for i in range(len(rows)) if flags[i : i + 2] == ["False", "True"]]
    best = torch.load("r/checkpoints/best.pt")["steps"]
    assert (len(rows), len(starts) >= 3, best in starts) == (200, True, True)
    assert f"best weights are from step {best}" in out
    assert f"from step {best}," in run("play", "r", *VIRTUAL, "--episodes", 1).out


def test_the_wilson_interval():
    assert wilson_interval(90, 100) == pytest.approx((0.8256, 0.9448), abs=1e-4)
    assert wilson_interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


@pytest.mark.parametrize("rotation", [1, 3])
def test_fingers_on_the_glass_become_actions(run, shelf, rotation):
    _, phone = shelf.attach(cutout_px=30, rotation=rotation)
    done = threading.Event()

    def person():
        eventually(lambda: phone.glass_listeners, 60)
        while not done.wait(0.5):  # flicks down and to the left, well clear of any button
            for phase, share in (("down", 0), ("move", 0.5), ("move", 1), ("up", 1)):
                phone.touch_screen(phase, (700 - 60 * share, 130 + 60 * share))
                time.sleep(0.02)

    thread = threading.Thread(target=person)
    thread.start()
    try:
        run("record", "--episodes", 1, "--steps", 15, "--capture", "screencap-raw", "--out", "demo")
    finally:
        done.set()
        thread.join()
    run("replay", "demo", "--out", "again")
    assert {row["action"] for row in csv_rows("again/steps.csv")} == {"0", "4"}
    left = 30 * (rotation == 1)
    first = next(row for row in csv_rows("demo/touches.csv") if row["phase"] == "down")
    assert math.dist((float(first["x"]), float(first["y"])), ((700 - left) / 750, 130 / 360)) < 0.01


def test_play_in_the_browser_is_recorded(page, serve):
    process, url = serve("record", "--web", *VIRTUAL, "--seed", 1, "--out", "demo")
    page.goto(url)
    page.click("#start")
    expect(page.locator("#reading")).to_contain_text("episode1")

    def recorded(action):
        rows = Path("demo/frames.csv")
        return rows.exists() and action in [row["action"] for row in csv_rows(rows)]

    page.keyboard.press("ArrowUp")
    eventually(lambda: recorded("7"))
    box = page.locator("#picture").bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 200, box["y"] + 100)
    page.mouse.up()
    eventually(lambda: recorded("5"))
    page.click("#stop")
    assert process.wait(30) == 0
    assert {row["action"] for row in csv_rows("demo/frames.csv")} <= {"", "0", "5", "7"}


def test_a_phone_is_played_in_the_browser(page, serve, shelf):
    serial, phone = shelf.attach()
    process, url = serve("record", "--web", "--device", serial, "--out", "demo")
    page.goto(url)
    page.click("#start")
    expect(page.locator("#reading")).to_contain_text("episode1", timeout=30_000)
    page.keyboard.press("ArrowLeft")
    eventually(lambda: any(end[0] < start[0] - 20 for start, end, _ in phone.touches))
    page.click("#stop")
    assert process.wait(30) == 0


def test_a_recording_ends_when_touches_can_no_longer_be_heard(run, shelf, monkeypatch):
    monkeypatch.setattr(Touchscreen, "_listen", lambda self: None)  # as when its stream breaks
    shelf.attach()
    outcome = run("record", "--capture", "screencap-raw", "--out", "demo", status=1)
    assert "can no longer be read" in outcome.err

"""A person who takes over from the agent, and an agent that is stuck."""

import threading
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from agents.core import Task
from balloma_agent import evaluate, load_policy, train
from balloma_agent.rollout.stuck import StuckPolicy
from balloma_agent.rollout.tasks.atari import make_atari
from balloma_agent.runs import archive
from tests.person import Person
from tests.support import csv_rows, eventually


def stored_help(run):
    pieces = map(archive.read, Path(run, "checkpoints/replay").iterdir())
    return sum(int((piece["help"] == 2).sum()) for piece in pieces)


def train_with_a_finger(run, shelf, *flags):
    """The rows of a run in which a person swipes down four times."""
    serial, phone = shelf.attach()
    person = Person(phone)

    def help_out():
        eventually(lambda: Path("r/steps.csv").is_file() and csv_rows("r/steps.csv"))
        for _ in range(4):
            person.stroke((0.7, 0.4), (0.7, 0.55), 0.1)
            person.pause(0.3, 0.3)

    (thread := threading.Thread(target=help_out)).start()
    run("train", "--device", serial, "--game", "practice", "--out", "r", "--seed", 0, *flags)
    thread.join()
    return csv_rows("r/steps.csv")


def test_a_finger_on_the_phone_takes_over_and_is_imitated(run, shelf, scrcpy_file):
    rows = train_with_a_finger(run, shelf, "--steps", 45)
    theirs = [row for row in rows if row["person"] == "True"]
    assert {row["angle"] for row in theirs} == {"", "90.0"} and rows[-1]["person"] == "False"
    assert 2 <= stored_help("r") < len(theirs)  # the wait at the end is not imitated


def test_taking_over_can_be_turned_off(run, shelf, scrcpy_file):
    rows = train_with_a_finger(run, shelf, "--steps", 20, "--set", "takeover=false")
    assert {row["person"] for row in rows} == {"False"} and stored_help("r") == 0


def test_the_live_view_takes_over(serve, page):
    process, url = serve("train", "--device", "virtual", "--watch", "--out", "r")
    page.goto(url)
    page.wait_for_selector("text=To take over")
    page.click("#screen")
    page.keyboard.down("ArrowLeft")
    page.wait_for_selector("text=You have the game")
    eventually(
        lambda: (
            sum(r["angle"] == "180.0" for r in csv_rows("r/steps.csv") if r["person"] == "True") > 2
        )
    )
    page.keyboard.up("ArrowLeft")
    page.wait_for_selector("text=To take over")
    page.click("#stop")
    assert process.wait(60) == 0 and stored_help("r") > 2


def test_a_policy_that_is_stuck_is_reported_and_freed():
    door = {"env": "tests.tasks:Door-v0", "seed": 0}
    train(**door, steps=1, out="r")
    policy = load_policy("r", env=door["env"])
    opens = 1 - policy([[[0] * 16] * 16] * 9)
    played = evaluate(policy, **door, env_args={"opens": opens}, episodes=2)
    assert played["steps"] == 2 * 51
    assert [e["kind"] for e in csv_rows(played["folder"] / "events.csv")] == ["policy-stuck"] * 2


@pytest.mark.parametrize(("period", "frees"), [(1, False), (2, True), (16, True), (200, True)])
def test_a_short_loop_is_noticed_too(period, frees):
    task = Task(spaces.Box(0, 255, (1, 4, 4), np.uint8), spaces.Discrete(2))
    stuck, wanted = StuckPolicy(task, 0, (reports := []).append, frees), np.arange(150) % period
    made = [stuck.checked(np.full((1, 4, 4), n, np.uint8), n % 2) for n in wanted]
    assert len(reports) == (period <= 16)
    assert (made != wanted % 2).any() == (frees and period <= 16)


def test_an_atari_step_is_four_frames_after_some_no_ops_and_no_action_sticks():
    pytest.importorskip("ale_py", reason="the atari extra is absent")
    with make_atari("ALE/Pong-v5", {}) as game:
        starts = [game.reset(seed=seed)[1]["episode_frame_number"] for seed in range(5)]
        assert len(set(starts)) > 1 and max(starts) <= 30
        assert game.step(0)[4]["episode_frame_number"] == starts[-1] + 4
        assert game.unwrapped.ale.getFloat("repeat_action_probability") == 0


def test_atari_follows_the_protocol(run):
    pytest.importorskip("ale_py", reason="the atari extra is absent")
    run("train", "--env", "ALE/MsPacman-v5", "--steps", 250, "--seed", 0, "--out", "r")
    rows, (piece,) = csv_rows("r/steps.csv"), Path("r/checkpoints/replay").iterdir()
    assert {float(row["reward"]) for row in rows} >= {0, 10}
    # A lost life ends a return, but not the game.
    assert archive.read(piece)["terminated"].any() and {row["done"] for row in rows} == {"False"}
    assert archive.read(piece)["pixels"].shape[1:] == (1, 84, 84)
    played = run("play", "r", "--episodes", 1, "--seed", 0, "--json").json[-1]
    assert played["steps"] > 300 and played["mean_return"] % 10 == 0

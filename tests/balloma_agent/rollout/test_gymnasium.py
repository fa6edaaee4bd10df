"""Every agent through `train` and `play`, on Gymnasium tasks and on several copies."""

from pathlib import Path

import psutil
import pytest
import yaml

from agents.registry import AGENTS
from balloma_agent.runs import archive
from tests.support import csv_rows

RECALL = ("--env", "tests.tasks:Recall-v0")


def repeatable(folder):
    rows = csv_rows(f"{folder}/steps.csv")
    return [{k: v for k, v in row.items() if k not in ("timestamp", "run_s")} for row in rows]


@pytest.mark.parametrize("agent", sorted(AGENTS.keys() - {"bc"}))
def test_saved_settings_repeat_a_run_and_it_plays(run, agent):
    env = "Pendulum-v1" if AGENTS[agent].continuous else "CartPole-v1"
    fields = AGENTS[agent].settings_class().model_fields
    sooner = [f"--set=learner.{k}=40" for k in ("warmup_steps", "rollout_steps") if k in fields]
    flags = ("--agent", agent, "--env", env, "--steps", 90, "--workers", 1, *sooner)
    run("train", *flags, "--accelerator", "cpu", "--run-id", "a")
    run("train", "--config", "runs/a/settings.yaml", "--out", "b")
    assert repeatable("runs/a") == repeatable("b")
    assert any(row["loss"] for row in repeatable("b")) == (agent != "random")
    assert run("play", "b", "--episodes", 1, "--json").json[-1]["episodes"] == 1


@pytest.mark.parametrize(("memory", "low", "high"), [(0, -0.4, 0.4), (16, 0.95, 1)])
def test_only_recurrent_ppo_remembers(run, memory, low, high):
    quick = ("--set=learner.rollout_steps=256", "--set=env_args.steps=4", "--steps", 3000)
    flags = ("--agent", "ppo", "--seed", 0, f"--set=learner.memory={memory}", *quick)
    run("train", *RECALL, *flags, "--out", "r")
    played = run("play", "r", *RECALL, "--episodes", 100, "--seed", 1, "--latest", "--json")
    assert low <= played.json[-1]["mean_return"] <= high


@pytest.mark.parametrize("quick", ["ppo rollout_steps=128", "dqn epsilon_steps=300"])
def test_a_picture_and_a_number_are_used_together(run, quick):
    (agent, setting), env = quick.split(), ("--env", "tests.tasks:PictureAndNumber-v0")
    flags = ("--agent", agent, f"--set=learner.{setting}", "--steps", 2500, "--seed", 0)
    run("train", *env, *flags, "--envs", 2, "--out", "r")
    assert run("play", "r", *env, "--episodes", 30, "--json").json[-1]["wins"] == 30


def test_a_file_cannot_have_a_module_imported(run):
    Path("c.yaml").write_text("env: tests.tasks:Recall-v0\nsteps: 2\n")
    assert "add --env" in run("train", "--config", "c.yaml", status=2).err
    run("train", "--config", "c.yaml", *RECALL, "--out", "r")
    assert "add --env" in run("play", "r", status=2).err


@pytest.mark.parametrize("how", ["--agent sac --envs 3", "--agent a3c --workers 3"])
def test_several_players_fill_one_log(run, how):
    flags = ("--device", "virtual", "--seconds", 2, "--episodes", 40, "--seed", 0)
    run("train", *how.split(), *flags, "--out", "r")
    rows = csv_rows("r/steps.csv")
    assert {row["device"] for row in rows} == {"virtual#1", "virtual#2", "virtual#3"}
    assert sum(bool(row["outcome"]) for row in rows) == 40 and any(row["loss"] for row in rows)
    explored = []
    for episode in {row["episode"] for row in rows}:
        mine = [row for row in rows if row["episode"] == episode]
        assert [int(row["step"]) for row in mine] == list(range(len(mine)))
        assert len({row["device"] for row in mine}) == 1
        if mine[0]["evaluation"] == "False" and len(mine) > 5:
            explored.append(tuple(row["action"] for row in mine))
    assert len(set(explored)) == len(explored) >= 20  # no two players share their random numbers
    helpers = [
        child for child in psutil.Process().children() if "forkserver" in str(child.cmdline())
    ]
    assert not any(helper.children() for helper in helpers)


def test_a3c_workers_teach_one_network(run):
    flags = ("--agent", "a3c", "--set=env_args.steps=1", "--set=learner.learning_rate=0.003")
    run("train", *RECALL, *flags, "--workers", 2, "--steps", 1200, "--out", "r")
    assert run("play", "r", *RECALL, "--latest", "--json").json[-1]["mean_return"] == 1


def test_numbered_checkpoints_are_kept_and_played(run):
    flags = ("--env", "CartPole-v1", "--save-every", 10, "--keep-checkpoints", 2)
    run("train", *flags, "--steps", 45, "--out", "r")
    kept = sorted(path.name for path in Path("r/checkpoints").glob("step-*"))
    assert kept == ["step-000000030.pt", "step-000000040.pt"]
    assert "from step 30," in run("play", f"r/checkpoints/{kept[0]}", "--episodes", 1).out
    assert yaml.safe_load(Path("r/settings.yaml").read_text())["learner"]["gamma"] == 0.99


def test_a_resumed_run_takes_a_new_learning_rate(run):
    run(
        "train",
        "--env",
        "CartPole-v1",
        "--agent",
        "a3c",
        "--workers",
        1,
        "--steps",
        20,
        "--out",
        "r",
    )
    run("train", "--resume", "--out", "r", "--steps", 40, "--set", "learner.learning_rate=1e-5")
    saved = archive.read(Path("r/checkpoints/latest.pt"))["state"]["parts"]["optimizer"]
    assert [group["lr"] for group in saved["param_groups"]] == [1e-5, 1e-5]


def test_saving_does_not_change_a_run_of_several_copies(run):
    flags = ("--env", "CartPole-v1", "--envs", 3, "--seed", 1, "--set=learner.warmup_steps=50")
    for every in (70, 10_000):
        run("train", *flags, "--steps", 300, "--save-every", every, "--out", every)
    assert repeatable(70) == repeatable(10_000)
    assert archive.read(Path("70/checkpoints/best.pt"))["steps"] == 300


def test_a_lesson_that_changes_the_spaces_is_refused_before_play(run):
    Path("c.yaml").write_text("curriculum: {lessons: [{until: 0}, {env_args: {map_name: 8x8}}]}")
    assert "Lesson 2" in run("train", "--env", "FrozenLake-v1", "--config", "c.yaml", status=2).err
    assert not Path("runs").exists()

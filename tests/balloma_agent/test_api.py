"""What a program of one's own can do with the package."""

import sys
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

from balloma_agent import InputError, evaluate, load_policy, make_env, train
from tests.support import csv_rows

VIRTUAL = {"device": "virtual", "seconds": 3, "seed": 1, "quiet": True}
CARTPOLE = {"env": "CartPole-v1", "seed": 0, "quiet": True}


class Silent:
    def __call__(self, observation):
        pass

    learn = __call__


def per_second(before, after, outcome):
    return after["time"] - before["time"] + 100 * (outcome == "time")


def test_a_reward_function_gets_the_readings():
    with closing(make_env(device="virtual", seconds=1, reward=per_second)) as env:
        env.reset(seed=0)
        assert [env.step(0)[1] for _ in range(5)] == pytest.approx([0.2] * 4 + [100.2])
    with closing(make_env(device="virtual", reward=lambda *_: None)) as env:
        env.reset()
        with pytest.raises(InputError, match="returned None"):
            env.step(0)


def test_a_run_with_a_reward_function_goes_on_only_with_one(run, capsys):
    result = train(**VIRTUAL, steps=20, reward=per_second)
    assert capsys.readouterr().out == "" and result["steps"] == 20
    folder = result["folder"]
    assert float(csv_rows(folder / "steps.csv")[0]["reward"]) == pytest.approx(0.2)
    assert "per_second" in run("train", "--resume", "--steps", 30, status=2).err
    assert train(out=folder, resume=True, steps=30, reward=per_second, quiet=True)["steps"] == 30
    assert run("play", folder, "--episodes", 1, "--json").json[-1]["mean_return"] < 5


def test_a_loaded_policy_plays_as_its_run_does(run):
    folder = train(**VIRTUAL, steps=5, out=Path("r"))["folder"]
    played = evaluate(folder, **VIRTUAL, episodes=1)
    actions = [int(row["action"]) for row in csv_rows(played["folder"] / "steps.csv")]
    for channels_last in (False, True):
        policy, mine = load_policy(folder), []
        with closing(make_env(device="virtual", seconds=3, channels_last=channels_last)) as env:
            observation, info = env.reset(seed=1)
            while not info.get("outcome"):
                mine.append(policy(observation))
                observation, *_, info = env.step(mine[-1])
        assert mine == actions
    assert played["mean_values"] == info["known"]
    assert evaluate(policy, **VIRTUAL, episodes=1)["mean_return"] == played["mean_return"]
    assert run("report", played["folder"], "--json").json[-1]["mean_values"] == pytest.approx(
        played["mean_values"]
    )
    with pytest.raises(InputError, match="shape"):
        policy(np.zeros(3))
    run("train", "--config", played["folder"] / "settings.yaml", "--steps", 1, "--out", "again")
    before = torch.get_rng_state()
    load_policy("again")
    assert torch.equal(before, torch.get_rng_state())
    assert "no weights" in run("play", played["folder"], status=2).err
    assert "Resuming r " in run("train", "--resume", "--out", "r", "--steps", 6).out


def test_ones_own_policy_learns_and_is_evaluated(run):
    class Bandit:
        def __init__(self):
            self.episodes, self.steps = 0, []

        def reset(self):
            self.episodes += 1

        def __call__(self, observation):
            return 1

        def learn(self, observation, action, reward, next_observation, terminated):
            self.steps.append((action, reward, terminated))
            return 0.5

    result = train(**CARTPOLE, policy=(mine := Bandit()), episodes=3)
    assert (mine.episodes, len(mine.steps), mine.steps[-1]) == (3, result["steps"], (1, 1, True))
    assert csv_rows(result["folder"] / "steps.csv")[0]["loss"] == "0.5"
    played = evaluate(lambda seen: int(seen[2] + seen[3] > 0), **CARTPOLE)
    assert played["episodes"] == 10 and played["mean_return"] > 200
    assert run("report", played["folder"], "--json").json[-1]["steps"] == played["steps"]
    assert "no run" in run("train", "--resume", status=2).err


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({"stesp": 3}, "steps"),
        ({"agent": object()}, "policy="),
        ({"policy": print}, "learn method"),
        ({"policy": Silent(), **CARTPOLE}, "when the run ends"),
        ({"policy": Silent(), **CARTPOLE, "steps": 2}, "returned None"),
        ({"policy": Silent(), "demos": "d"}, "built-in agents"),
        ({"env": "CartPole-v1", "reward": per_second}, "for a game"),
    ],
)
def test_bad_arguments(given, error):
    with pytest.raises(InputError, match=error):
        train(**given)


def test_a_task_is_found_in_the_working_folder(run, monkeypatch):
    monkeypatch.setattr(sys, "path", [place for place in sys.path if place not in ("", ".")])
    Path("my_task.py").write_text(
        "import gymnasium\nfrom tests.tasks import Recall\ngymnasium.register('Mine-v0', Recall)"
    )
    run("train", "--env", "my_task:Mine-v0", "--steps", 3, "--out", "r")
    with pytest.raises(InputError, match="imports a module"):
        load_policy("r")
    assert load_policy("r", env="my_task:Mine-v0")(np.zeros(2)) in (0, 1)


def test_gymnasiums_vector_environment_steps_through_ends():
    envs = gymnasium.make_vec("BallomaAgent-v0", 2, device="virtual", seconds=3)
    with closing(envs):
        envs.reset(seed=1)
        infos = [envs.step([3, 7])[4] for _ in range(40)]
    assert any("fail" in info.get("outcome", ()) for info in infos)
    assert infos[0]["values"]["time"].tolist() == pytest.approx([0.2, 0.2], abs=0.11)


def test_counts_stay_whole_numbers():
    with closing(make_env(device="virtual")) as env:
        info = env.reset(seed=1)[1]
    assert f"{info['values']['diamonds']:d} {info['known']['diamonds']:d}" == "0 0"


def test_a_loaded_policy_keeps_its_weights_while_the_run_goes_on(capsys):
    train(**CARTPOLE, steps=2, out="r")
    policy = load_policy("r", latest=True)
    train(resume=True, steps=7, out="r")
    evaluate(policy, episodes=1)
    assert "from step 2," in capsys.readouterr().out


@pytest.mark.parametrize(
    ("task", "action"),
    [*(("CartPole-v1", bad) for bad in (0.7, 2, np.array([1, 0]))), ("Pendulum-v1", np.zeros(2))],
)
def test_what_is_no_action_of_a_task_is_refused(task, action):
    with pytest.raises(InputError, match="is no action"):
        evaluate(lambda _: action, env=task, episodes=1)


def test_gymnasiums_wrappers_take_pictures_with_channels_last():
    with closing(make_env(device="virtual", channels_last=True)) as env:
        resized = gymnasium.wrappers.ResizeObservation(env, (84, 84))
        assert resized.reset()[0].shape == (84, 84, 12)

"""The settings file's sections, and curricula."""

from pathlib import Path

import pytest
import yaml

from balloma_agent.config.curriculum import CurriculumSettings
from balloma_agent.config.layers import gather
from balloma_agent.rollout.curriculum import Curriculum
from device_env.common.errors import InputError
from tests.support import FIXTURES, csv_rows, made_up_step

SECTIONS = """
default: {level: 2, seconds: 10, steps: 5, learner: {gamma: 0.9}}
agents:
  ppo: {seconds: 20, steps: 6, learner: {clip: 0.1, learning_rate: 1e-4}}
games:
  practice: {seconds: 30}
  CartPole-v1: {agent: ppo}
  balloma:
"""
LESSONS = """
agent: random
seed: 0
curriculum:
  measure: progress
  min_episodes: 2
  lessons:
    - {until: 0.1, seconds: 0.4}
    - {until: 0.7, seconds: 0.6, level: 2, reward: {time_weight: 30}}
    - {seconds: 1, level: 3}
"""


def gathered(text, **flags):
    Path("c.yaml").write_text(text)
    return gather(flags, Path("c.yaml"))


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ({"game": "balloma"}, ("dqn", 10, 5)),
        ({"game": "balloma", "agent": "ppo"}, ("ppo", 20, 6)),
        ({"agent": "ppo"}, ("ppo", 30, 6)),  # with no phone, the game is the practice one
        ({"agent": "ppo", "seconds": 40}, ("ppo", 40, 6)),
        ({"env": "CartPole-v1"}, ("ppo", 45, 6)),  # seconds are for games
    ],
)
def test_flags_win_over_the_game_the_agent_and_the_default(flags, wanted):
    settings = gathered(SECTIONS, **flags)
    assert (settings.agent, settings.seconds, settings.steps) == wanted
    learner = settings.learner_settings()
    assert (learner.gamma, learner.learning_rate) == (0.9, 1e-4 if wanted[0] == "ppo" else 1e-3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("defaults: {}", "did you mean 'default'"),
        ("default: {second: 1}", "did you mean 'seconds'"),
        ("agents: {pp0: {}}", "did you mean 'ppo'"),
        ("agents: {sac: {learner: {temprature: 1}}}", "agents.sac .*did you mean 'temperature'"),
        ("games: {practise: {}}", "did you mean 'practice'"),
        ("games: {balloma: {rat: 3}}", "games.balloma .*did you mean 'rate'"),
        ("games: {balloma: {learner: {gamam: 1}}}", "did you mean 'gamma'"),
        ("ppo: {seconds: 3}", "put 'ppo' under 'agents:'"),
        ("curriculum: {lessons: [{level: 1}, {level: 2}]}", "lesson 1 needs 'until'"),
        ("curriculum: {lessons: [{levl: 1}]}", "did you mean 'level'"),
        ("curriculum: {lessons: [{}]}\nlesson: 2", "from 1 to 1"),
        ("env_args: {xml_file: /etc/passwd}", "env_args.xml_file"),
    ],
)
def test_a_wrong_key_is_refused_even_where_it_is_not_used(text, message):
    with pytest.raises(InputError, match=message):
        gathered(text)


def test_a_lesson_ends_on_smoothed_reward_once_it_is_long_enough():
    lessons = [{"until": 1}, {"until": 1}, {}]
    curriculum = Curriculum(CurriculumSettings(lessons=lessons, min_episodes=3, smoothing=0.5), 1)
    after = []
    for total in (5, 5, 5, 0, 0, 1.5, 1.5, 9, 9, 9):  # the second lesson's mean: 0, 0, 0.75, 1.125
        step = made_up_step(0, total, True, "fail", lesson=curriculum.lesson)
        curriculum.add(step)
        after.append(curriculum.lesson)
    assert after == [1, 1, 2, 2, 2, 2, 3, 3, 3, 3]


def test_lessons_change_the_game_are_logged_and_survive_a_resume(run, monkeypatch):
    from device_env.simulator.game.app import PracticeGame

    levels, begin = [], PracticeGame._begin
    monkeypatch.setattr(PracticeGame, "_begin", lambda g, n: (levels.append(n), begin(g, n)))
    Path("c.yaml").write_text(LESSONS)
    run("train", "--config", "c.yaml", "--steps", 13, "--out", "r")
    assert list(dict.fromkeys(levels)) == [1, 2, 3]
    run("train", "--resume", "--steps", 1000, "--episodes", 5, "--out", "r")
    ends = [row for row in csv_rows("r/steps.csv") if row["outcome"]]
    wanted = [("1", "1", -0.0023)] * 2 + [("2", "2", -0.1)] * 2 + [("3", "4", -0.0023)]
    assert [(r["lesson"], r["step"], round(float(r["reward_elapsed"]), 4)) for r in ends] == wanted
    assert run("play", "r", "--episodes", 1, "--json").json[0]["steps"] == 5 and levels[-1] == 3


def test_a_run_starts_at_a_lesson(run):
    Path("c.yaml").write_text(LESSONS)
    run("train", "--config", "c.yaml", "--lesson", 3, "--episodes", 1, "--out", "r")
    assert [row["lesson"] for row in csv_rows("r/steps.csv")] == ["3"] * 5


def learner_of(run, *words):
    run("train", *words, "--steps", 1, "--out", folder := f"r{len(list(Path().glob('r*')))}")
    return yaml.safe_load(Path(folder, "settings.yaml").read_text())["learner"]


def test_a_profile_carries_learner_settings(run):
    (folder := Path("templates/mine")).mkdir(parents=True)
    text = "version: 1\nextends: practice\nlearner: {horizon_s: 8, batch_size: 4, clip: 0.1}"
    (folder / "profile.yaml").write_text(text)
    mine = "--device", "virtual", "--game", "mine"
    learner = learner_of(run, *mine, "--set", "learner.batch_size=6")
    assert (learner["horizon_s"], learner["batch_size"]) == (8, 6)
    assert learner_of(run, *mine, "--agent", "ppo")["clip"] == 0.1
    (folder / "profile.yaml").write_text(text.replace("8", "2"))
    run("train", "--resume", "--out", "r0", "--steps", 2)
    assert "horizon_s: 8" in Path("r0/settings.yaml").read_text()
    (folder / "profile.yaml").write_text(text.replace("horizon_s", "horizon"))
    assert "did you mean 'horizon_s'" in run("train", *mine, status=2).err


def test_a_task_with_pictures_gets_the_defaults_for_games(run):
    on_a_game = learner_of(run, "--device", "virtual", "--set=learner.preset=default")
    assert learner_of(run, "--env", "tests.tasks:Door-v0") == on_a_game
    assert learner_of(run, "--env", "CartPole-v1")["gamma"] == 0.99


def test_a_setting_that_is_given_has_its_effect(run):
    virtual = "--device", "virtual", "--set=learner.preset=default"
    assert not learner_of(run, *virtual, "--set=learner.tau=1")["stored_values"]
    assert not learner_of(run, *virtual, "--set=learner.highest_value=500")["scale_rewards"]
    seconds = "--set=learner.horizon_s=1"
    assert learner_of(run, "--env", "CartPole-v1", seconds)["gamma"] is None
    Path("my.yaml").write_text("learner: {gamma: 0.5}")
    assert learner_of(run, *virtual[:2], "--config", "my.yaml", seconds)["gamma"] is None
    assert learner_of(run, *virtual[:2], "--set=learner.preset=large")["channels"] == 96


def test_seconds_win_over_steps_from_any_lower_layer(run):
    text = "default: {learner: {gamma: 0.5}}\nagents: {dqn: {learner: {horizon_s: 8}}}"
    Path("my.yaml").write_text(text)
    assert learner_of(run, "--device", "virtual", "--config", "my.yaml")["gamma"] is None
    (folder := Path("templates/mine")).mkdir(parents=True)
    (folder / "profile.yaml").write_text("version: 1\nextends: practice\nlearner: {gamma: 0.5}")
    seconds = "--device", "virtual", "--set=learner.horizon_s=1"
    assert learner_of(run, *seconds, "--game", "mine")["gamma"] is None
    assert "gamma" not in run("train", *seconds, "--agent", "ppo", status=2).err


def test_unscaled_rewards_get_defaults_of_their_size(run):
    unscaled = "--device", "virtual", "--set=learner.scale_rewards=false"
    run("train", *unscaled, "--steps", 1, "--out", "first")
    for given in (unscaled, (*unscaled[:2], "--init", "first")):
        learner = learner_of(run, *given)
        assert (learner["curiosity"], learner["initial_value"]) == (0.6, 1)
    assert learner_of(run, *unscaled, "--set=learner.curiosity=5")["curiosity"] == 5


def test_only_a_game_that_can_be_won_gets_a_target_network(run):
    goal = learner_of(run, "--device", "virtual")
    assert (goal["stored_values"], goal["priority"], goal["encoder"]) == (False, 0.5, "flat")
    assert goal["scale_rewards"] and not goal["longest_hold"]  # it suits any rewards and any rate
    (folder := Path("templates/endless")).mkdir(parents=True)
    text = "version: 1\nextends: practice\nscreens: {success: null}"
    (folder / "profile.yaml").write_text(text)
    assert learner_of(run, "--device", "virtual", "--game", "endless")["stored_values"]


@pytest.mark.parametrize(("preset", "updates"), [("default", 1), ("goal", 2), ("compact", 2)])
def test_only_a_flat_encoder_gets_more_updates_with_demonstrations(run, preset, updates):
    given = f"--set=learner.preset={preset}", "--set=learner.pretrain_updates=0"
    learner = learner_of(run, "--device", "virtual", "--demos", FIXTURES / "recording-v1", *given)
    assert learner["updates_per_step"] == updates

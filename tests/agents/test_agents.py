"""One contract, for every agent that learns."""

import os
import subprocess
import sys
import threading
from itertools import groupby
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import torch

from agents.core import Task, Transition
from agents.nn.values import Values
from agents.registry import AGENTS
from balloma_agent.common.terminal import Terminal
from balloma_agent.runs.checkpoints import Checkpoints
from tests.support import ROOT

FROM_REPLAY = ["dqn", "ddpg", "td3", "sac", "sac-v"]
SMALL = {"features": 32, "learning_rate": 2e-3}
SMALL_REPLAY = SMALL | {"warmup_steps": 32, "updates_per_step": 1, "replay_size": 2000}
SMALL_PPO = SMALL | {"rollout_steps": 32, "batch_size": 16, "learning_rate": 1e-3}
# By case: the agent, whether its actions are continuous, and its settings.
CASES = {
    **{name: (name, name != "dqn", SMALL_REPLAY) for name in FROM_REPLAY},
    "dqn-uniform": ("dqn", False, SMALL_REPLAY | {"priority": 0}),
    **{f"{n}-prioritized": (n, True, SMALL_REPLAY | {"priority": 0.6}) for n in ("td3", "sac")},
    "ppo": ("ppo", False, SMALL_PPO),
    "ppo-continuous": ("ppo", True, SMALL_PPO | {"shared": False}),
    "ppo-recurrent": ("ppo", False, SMALL_PPO | {"memory": 8, "sequence": 2, "shared": False}),
    "a3c": ("a3c", False, SMALL),
    "a3c-continuous": ("a3c", True, SMALL | {"optimizer": "rmsprop", "learning_rate": 3e-4}),
    "a3c-learned": ("a3c", False, SMALL | {"optimizer": "learned", "meta_problems": 8}),
}
PICTURES = gymnasium.spaces.Box(0, 255, (1, 24, 24), np.uint8)
VECTORS = gymnasium.spaces.Box(0, 1, (2,), np.float32)


def build(case, observations=PICTURES, seed=0, **changes):
    name, continuous, small = CASES.get(case, (case, False, {}))
    kind = AGENTS[name]
    # Not -1 to 1, so that a missed rescaling shows.
    actions = gymnasium.spaces.Box(0, 4, (1,)) if continuous else gymnasium.spaces.Discrete(5)
    settings = kind.settings_class()(**small | changes)
    return kind.build(Task(observations, actions), settings, seed, torch.device("cpu"))


def cue(side):
    picture = np.zeros(PICTURES.shape, np.uint8)
    picture[:, :, 12 * side : 12 * side + 12] = 255
    return picture


def teach(agent, steps):
    """A one-step game: answer 1 to a picture that is lit on the left, and 3 on the right."""
    actor, losses = agent.actor(explore=True), []
    for step in range(steps):
        actor.begin_episode()
        side = step % 2
        action = actor.act(cue(side))
        reward = -abs(float(np.sum(action)) - (1 + 2 * side))
        agent.observe(Transition(cue(side), action, reward, cue(side), True, True, 0, actor.extras))
        losses.append(agent.learn().get("loss"))
    return losses


def answers(agent):
    return [float(np.sum(agent.actor(explore=False).act(cue(side)))) for side in (0, 1)]


def test_every_learner_is_under_contract():
    assert {name for name, _, _ in CASES.values()} == AGENTS.keys() - {"bc", "random"}


@pytest.mark.parametrize("case", CASES)
def test_it_learns_from_pixels_and_goes_on_the_same_after_a_save(case):
    agent, restored = build(case), build(case, seed=1)
    teach(agent, 406 if CASES[case][0] in FROM_REPLAY else 1206)
    assert answers(agent) == pytest.approx([1, 3], abs=0.35)
    Checkpoints(Path("run"), agent, 0).save(agent.steps, {})
    Checkpoints(Path("run"), restored, 0).restore(Terminal())
    later = teach(agent, 220 if case == "a3c-learned" else 40)  # past a step of the rule itself
    assert any(later) and teach(restored, len(later)) == later
    assert answers(restored) == answers(agent)


@pytest.mark.parametrize("case", CASES)
def test_a_seed_repeats(case):
    first, again, other = (teach(build(case, seed=seed), 40) for seed in (0, 0, 1))
    assert first == again != other


def test_random_play_repeats_and_goes_on_the_same():
    agent, again, restored = (build("random", seed=seed) for seed in (0, 0, 1))
    assert [agent.act(None) for _ in range(20)] == [again.act(None) for _ in range(20)]
    restored.load_state(agent.state())
    assert [agent.act(None) for _ in range(20)] == [restored.act(None) for _ in range(20)]


def test_a_clone_learns_repeats_and_survives_a_save():
    agent, again, restored = (build("bc", seed=seed, updates=60) for seed in (0, 0, 1))
    for clone in (agent, again):
        clone.learn_offline(
            [Transition(cue(s), 1 + 2 * s, 0, cue(s), True, True) for s in (0, 1)], True
        )
    assert agent.learn() == again.learn()
    restored.load_state(agent.state())
    assert answers(agent) == answers(restored) == [1, 3]


@pytest.mark.parametrize("case", [*FROM_REPLAY, "ppo", "a3c"])
def test_a_copy_elsewhere_explores_as_the_learner_would(case):
    agent, copy = build(case), build(case, seed=1)
    teach(agent, 40)
    copy.load_actor_state(agent.actor_state())
    copy.acting_rng.bit_generator.state = agent.acting_rng.bit_generator.state
    mine, theirs = (a.actor(explore=True) for a in (agent, copy))
    assert all(np.array_equal(mine.act(cue(i % 2)), theirs.act(cue(i % 2))) for i in range(20))


@pytest.mark.parametrize("case", ["dqn", "td3", "ppo", "a3c"])
def test_the_learning_rate_falls_in_a_line(case):
    agent = build(case, learning_rate=0.004, learning_rate_end=0.002)
    agent.progress = 0.25
    teach(agent, 40)
    groups = [part.param_groups for part in agent.parts.values() if hasattr(part, "param_groups")]
    assert max(group[0]["lr"] for group in groups) == pytest.approx(0.0035)


@pytest.mark.parametrize("name", FROM_REPLAY)
@pytest.mark.parametrize(("terminated", "value"), [(True, 1), (False, 2)])
def test_it_bootstraps_through_a_time_out_and_not_through_an_end(name, terminated, value):
    """Every episode is one step that pays 1. At gamma 0.5, going on for ever is worth 2."""
    agent, state = build(name, VECTORS, gamma=0.5, tau=0.1), np.ones(2, np.float32)
    actor = agent.actor(explore=True)
    for _ in range(400):
        agent.observe(Transition(state, actor.act(state), 1, state, terminated, True))
        agent.learn()
    net, seen = agent.online, agent.spec.middle(state[None])
    learned = (net(seen) if name == "dqn" else net.values(seen.numbers, torch.zeros(1, 1))).max()
    assert learned.item() == pytest.approx(value, abs=0.12)


@pytest.mark.parametrize("name", ["dqn", "ddpg", "sac"])
def test_the_target_network_trails_the_online_one(name):
    agent = build(name, tau=0.25, warmup_steps=40)
    before = [p.clone() for p in agent.target.parameters()]
    assert sum(loss is not None for loss in teach(agent, 20)) == 1
    for old, target, online in zip(
        before, agent.target.parameters(), agent.online.parameters(), strict=True
    ):
        assert torch.allclose(target, 0.75 * old + 0.25 * online, atol=1e-6)
    assert not torch.equal(before[0], next(agent.target.parameters()))


@pytest.mark.parametrize("name", FROM_REPLAY)
def test_it_follows_demonstrations_before_any_play(name):
    agent = build(name, pretrain_updates=200)
    actions = [np.array([a], np.float32) if name != "dqn" else a for a in (3, 1)]
    agent.learn_offline(
        [Transition(cue(s), actions[s], 0, cue(s), True, True) for s in (0, 1)], True
    )
    agent.learn()
    assert answers(agent) == pytest.approx([3, 1], abs=0.3)


@pytest.mark.parametrize(("scaled", "lead"), [(True, 3), (False, 0.1)])
def test_the_margin_of_demonstrations_grows_with_scaled_values(scaled, lead):
    def first_loss(weight):
        same = {"pretrain_updates": 1, "initial_value": 30, "bins": 0, "scale_rewards": scaled}
        agent = build("dqn", **same, imitation_weight=weight)
        agent.online.head.weight.data[:] = 0
        agent.learn_offline([Transition(cue(s), s, 0, cue(s), True, True) for s in (0, 1)], True)
        return agent.learn()["loss"]

    assert first_loss(1) - first_loss(0) == pytest.approx(lead, rel=0.01)


@pytest.mark.parametrize("name", FROM_REPLAY)
def test_weights_stay_still_and_start_another_agent(name):
    agent, other = build(name), build(name, seed=1)
    teach(agent, 60)
    weights, before = agent.weights(), answers(agent)
    still = agent.actor(False, weights)
    teach(agent, 60)
    other.start_from(weights)
    assert [float(np.sum(still.act(cue(side)))) for side in (0, 1)] == before == answers(other)
    assert all(map(torch.equal, other.target.parameters(), other.online.parameters()))


def test_the_textbook_ddpg_has_ornstein_uhlenbeck_noise():
    actor = build("ddpg", VECTORS, preset="textbook").actor(explore=True)
    actions = np.array([actor.act(np.zeros(2, np.float32))[0] for _ in range(3000)])
    assert np.corrcoef(actions[:-1], actions[1:])[0, 1] == pytest.approx(1 - 0.15, abs=0.04)


def test_dqn_explores_more_once_an_episode_has_stalled():
    agent = build("dqn", VECTORS, epsilon_start=0, epsilon_end=0, stalled_steps=5)
    actor, state = agent.actor(explore=True), np.ones(2, np.float32)

    def actions_after(*rewards):
        for reward in rewards:
            actor.observe_reward(reward)
        return len({actor.act(state) for _ in range(300)})

    assert [actions_after(0, 0, -1, 0), actions_after(0)] == [1, 5]
    actor.begin_episode()
    assert actions_after(0, 0, 0, 0, 1, 0) == 1


def test_a_stalled_dqn_explores_most_where_the_camera_moves():
    def share_explored(changed_rows):
        settings = {"epsilon_start": 0, "epsilon_end": 0, "stalled_steps": 1, "longest_hold": 1}
        agent, copy = (build("dqn", **settings) for _ in range(2))
        rng, picture = np.random.default_rng(0), cue(0)
        for step in range(100):
            picture[:, :changed_rows] = rng.integers(256, size=(changed_rows, 24))
            agent.observe(Transition(picture, 0, 0, picture, False, not step))
        copy.load_actor_state(agent.actor_state())
        (actor := copy.actor(explore=True)).observe_reward(0)
        return 1 - np.bincount([actor.act(picture) for _ in range(1500)]).max() / 1500

    # Holds of one or two steps, and four random actions in five are not the greedy one.
    assert [share_explored(4), share_explored(24)] == pytest.approx([0.056, 0.136], abs=0.03)


@pytest.mark.parametrize(("even", "single"), [(True, 0.25), (False, 0.61)])
def test_holds_are_mostly_short_unless_they_are_even(even, single):
    agent = build("dqn", VECTORS, epsilon_start=1, epsilon_end=1, even_holds=even)
    agent.longest_hold, actor = 4, agent.actor(explore=True)
    actions = [actor.act(np.ones(2, np.float32)) for _ in range(4000)]
    lengths = np.array([len(list(run)) for _, run in groupby(actions)])
    # One hold in five is followed by another of the same action.
    assert (lengths == 1).mean() == pytest.approx(0.8 * single, abs=0.04)


def test_the_textbook_dqn_copies_its_target_at_intervals():
    agent = build("dqn", preset="textbook", target_every=5, warmup_steps=20)
    same = []
    while agent.updates < 10:
        updated = teach(agent, 1)[0] is not None
        same += [torch.equal(agent.target.head.weight, agent.online.head.weight)] * updated
    assert same == [False, False, False, False, True] * 2


@pytest.mark.parametrize("value", [-2, -0.3, 0, 0.4, 2.5, 12])
def test_a_fitted_histogram_means_its_target(value):
    values, outputs = Values(51, -3, 20), torch.zeros(1, 51, requires_grad=True)
    optimizer = torch.optim.Adam([outputs], 0.5)
    for _ in range(300):
        optimizer.zero_grad()
        values.losses(outputs, torch.tensor([float(value)])).backward()
        optimizer.step()
    assert values(outputs).item() == pytest.approx(value, abs=0.02, rel=0.01)


def test_a_trace_of_a_far_bin_does_not_move_a_trimmed_value():
    trimmed, plain = Values(65, -60, 200, 0.2), Values(65, -60, 200)
    shares = torch.zeros(65)
    shares[30], shares[-1] = 0.998, 0.002
    assert trimmed(shares.log()).item() == pytest.approx(trimmed.centres[30].item())
    assert plain(shares.log()) > plain.centres[30] + 0.3
    assert Values(1000, -60, 200, 0.9)(torch.zeros(1000)).isfinite()


@pytest.mark.parametrize("changes", [{}, {"preset": "goal", "double": True, "updates_per_step": 2}])
def test_a_second_thread_changes_no_result(changes):
    alone, helped = (build("dqn", **changes) for _ in range(2))
    with helped.overlapping():
        assert teach(helped, 80) == teach(alone, 80)
        assert any(thread.name.startswith("backward") for thread in threading.enumerate())
        for parts in (lambda agent: agent.state()["parts"]["online"], lambda a: a.weights()):
            torch.testing.assert_close(parts(helped), parts(alone), rtol=0, atol=0)
    assert not any(thread.name.startswith("backward") for thread in threading.enumerate())


def test_the_second_thread_has_the_callers_settings():
    """In a process of its own, since the tests set the number of threads for every thread."""
    code = """
import psutil, torch
from agents.base.deferred import DeferredWork
from agents.nn.networks import tune_process
tune_process()
rows, work, threads = torch.ones(4000, 150), DeferredWork(), psutil.Process().num_threads
with work.in_thread():
    before = threads()
    for job in (lambda: torch.mm(rows.T, rows), lambda: rows * 1e-30 * 1e-10):
        assert work.meanwhile(job)().equal(job())
    assert threads() == before + 1
"""
    environment = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}
    done = subprocess.run([sys.executable, "-c", code], env=environment, cwd=ROOT, check=False)
    assert done.returncode == 0


def test_an_error_in_the_second_thread_reaches_the_run(monkeypatch):
    agent = build("dqn")
    monkeypatch.setattr(agent.optimizer, "step", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError), agent.overlapping():
        teach(agent, 80)
    assert agent.updates == 1

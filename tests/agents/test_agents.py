"""One contract, for every agent that learns."""

import io

import gymnasium
import numpy as np
import pytest
import torch

from agents.core import Task, Transition
from agents.registry import AGENTS
from agents.values import Values

LEARNERS = ["dqn", "ddpg"]
PICTURES = gymnasium.spaces.Box(0, 255, (1, 24, 24), np.uint8)
VECTORS = gymnasium.spaces.Box(0, 1, (2,), np.float32)


def build(name, observations=PICTURES, seed=0, **changes):
    kind = AGENTS[name]
    # Not -1 to 1, so that a missed rescaling shows.
    actions = gymnasium.spaces.Box(0, 4, (1,)) if kind.continuous else gymnasium.spaces.Discrete(5)
    small = {"warmup_steps": 32, "features": 32, "updates_per_step": 1, "replay_size": 2000}
    settings = kind.settings_class()(**{**small, "learning_rate": 2e-3, **changes})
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
        agent.observe(Transition(cue(side), action, reward, cue(side), True, True))
        losses.append(agent.learn().get("loss"))
    return losses


def answers(agent):
    return [float(np.sum(agent.actor(explore=False).act(cue(side)))) for side in (0, 1)]


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize("changes", [{"priority": 0}, {"priority": 0.6}])
def test_it_learns_from_pixels_and_survives_a_save(name, changes):
    agent, restored = build(name, **changes), build(name, seed=1, **changes)
    file = io.BytesIO()
    teach(agent, 700)
    assert answers(agent) == pytest.approx([1, 3], abs=0.35)
    torch.save(agent.state(), file)
    restored.load_state(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    assert answers(restored) == answers(agent)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU's kernels do not repeat exactly")
@pytest.mark.parametrize("name", LEARNERS)
def test_a_seed_repeats(name):
    assert teach(build(name), 50) == teach(build(name), 50) != teach(build(name, seed=1), 50)


@pytest.mark.parametrize("name", LEARNERS)
@pytest.mark.parametrize(("terminated", "value"), [(True, 1), (False, 2)])
def test_it_bootstraps_through_a_time_out_and_not_through_an_end(name, terminated, value):
    """Every episode is one step that pays 1. At gamma 0.5, going on for ever is worth 2."""
    agent, state = build(name, VECTORS, gamma=0.5, tau=0.1), np.ones(2, np.float32)
    actor = agent.actor(explore=True)
    for _ in range(400):
        agent.observe(Transition(state, actor.act(state), 1, state, terminated, True))
        agent.learn()
    net, seen = agent.online, agent.views.middle(state[None])
    learned = net(seen).max() if name == "dqn" else net.value(net.encoder(seen), torch.zeros(1, 1))
    assert learned.item() == pytest.approx(value, abs=0.12)


@pytest.mark.parametrize("name", LEARNERS)
def test_the_target_network_trails_the_online_one(name):
    agent = build(name, tau=0.25, warmup_steps=40)
    before = [p.clone() for p in agent.target.parameters()]
    assert sum(loss is not None for loss in teach(agent, 20)) == 1
    for old, target, online in zip(
        before, agent.target.parameters(), agent.online.parameters(), strict=True
    ):
        assert torch.allclose(target, 0.75 * old + 0.25 * online, atol=1e-6)
    assert not torch.equal(before[0], next(agent.target.parameters()))


@pytest.mark.parametrize("name", LEARNERS)
def test_it_follows_demonstrations_before_any_play(name):
    agent = build(name, pretrain_updates=200)
    actions = [np.array([a], np.float32) if name == "ddpg" else a for a in (3, 1)]
    agent.study([Transition(cue(s), actions[s], 0, cue(s), True, True) for s in (0, 1)], True)
    agent.learn()
    assert answers(agent) == pytest.approx([3, 1], abs=0.3)


@pytest.mark.parametrize("name", LEARNERS)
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
            agent.observe(Transition(state, 0, reward, state, False, False))
        actor.begin_episode()
        return len({actor.act(state) for _ in range(300)})

    assert [actions_after(0, 0, -1, 0), actions_after(0), actions_after(1)] == [1, 5, 1]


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

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from agents.buffers.novelty import Novelty
from agents.buffers.priorities import Priorities
from agents.buffers.replay import Replay, Returns
from agents.buffers.reward_scale import RewardScale
from agents.core import Help, Task, Transition
from agents.nn.observations import ObservationSpec

TASK = Task(gymnasium.spaces.Box(0, 255, (3, 12, 12), np.uint8), gymnasium.spaces.Discrete(256), 3)


def replay_of(task, capacity, priority=0):
    return Replay(task, ObservationSpec(task, 0, torch.device("cpu")), capacity, priority)


def stack(frames):
    return np.array(frames, np.uint8).reshape(3, 1, 1) * np.ones((12, 12), np.uint8)


@given(
    st.lists(st.tuples(st.integers(1, 12), st.booleans()), min_size=1, max_size=12),
    st.integers(1, 5),
    st.integers(8, 200),
    st.sampled_from([0, 0.5]),
)
def test_samples_match_a_plain_list_of_transitions(episodes, n_step, capacity, priority):
    """Each frame, action and reward is its own serial number, so any mix-up shows."""
    replay, expected, number = replay_of(TASK, capacity, priority), {}, 0
    for length, terminal in episodes:
        frames = [number] * 3 + list(range(number + 1, number + length + 1))
        for t in range(length):
            ends, now = terminal and t == length - 1, frames[t + 3]
            replay.add(
                Transition(
                    stack(frames[t : t + 3]), now, now, stack(frames[t + 1 : t + 4]), ends, t == 0
                )
            )
            n = min(n_step, length - t)
            expected[now] = (
                frames[t : t + 3],
                sum(0.5**i * frames[t + 3 + i] for i in range(n)),
                0 if terminal and t + n == length else 0.5**n,
                frames[t + n : t + n + 3],
            )
        number += length + 1
    batch = replay.sample(64, Returns(n_step, 0.5), np.random.default_rng(0))
    for row, action in enumerate(batch.actions):
        now, paid, discount, later = expected[action]
        assert batch.now.pixels[row, :, 0, 0, 0].tolist() == now
        assert batch.later.pixels[row, :, 0, 0, 0].tolist() == later
        assert (batch.returns[row], batch.discounts[row]) == pytest.approx((paid, discount))


def test_each_frame_is_stored_once_as_bytes_and_its_stripes_as_numbers():
    task = Task(gymnasium.spaces.Box(0, 255, (12, 48, 48), np.uint8), TASK.action_space, 3, 3)
    replay, observation = replay_of(task, 1000), np.zeros((12, 48, 48), np.uint8)
    observation[11] = np.repeat([255, 128, 1], 16)
    replay.add(Transition(observation, 0, 0, observation, False, True))
    assert replay._pixels.nbytes + replay._numbers.nbytes == 1000 * (3 * 48 * 48 + 3 * 4)
    numbers = replay.sample(1, Returns(1, 0.9), np.random.default_rng(0)).later.numbers
    assert numbers[0, -1].tolist() == pytest.approx([1, 0, -1], abs=1e-6)


def test_slots_are_drawn_in_proportion_to_their_priority():
    priorities = Priorities(1000, exponent=0.5)
    priorities.update(np.array([3, 300, 999]), np.array([1, -4, 25]))
    slots, chances = priorities.draw(20_000, np.random.default_rng(0))
    for slot, share in ((3, 1 / 8), (300, 2 / 8), (999, 5 / 8)):
        assert np.mean(slots == slot) == pytest.approx(share, abs=0.01)
        assert chances[slots == slot][0] == pytest.approx(share, abs=1e-3)


def test_a_bonus_fades_with_visits_to_like_pictures():
    rng, novelty = np.random.default_rng(0), Novelty((3, 48, 48), 102, weight=0.1)
    places = [rng.integers(10, 245, (3, 4, 4)).repeat(12, 1).repeat(12, 2) for _ in range(3)]
    for slot in range(100):
        novelty.visit(slot, places[slot % 2] + rng.integers(-8, 9, places[0].shape))
    novelty.visit(100, places[2])
    novelty.visit(101, 0.8 * places[0] + 0.2 * places[2])
    seen, new, near = novelty.bonuses(np.array([98, 100, 101]))
    assert new - seen == pytest.approx(0.1 * (1 - 50**-0.5), rel=0.02)
    assert seen < near < seen + 0.01
    assert novelty.bonuses(np.arange(102)).mean() == pytest.approx(0)


@pytest.mark.parametrize("priority", [0, 0.5])
def test_sources_that_take_turns_keep_their_stacks_and_returns_apart(priority):
    task = Task(gymnasium.spaces.Box(0, 1e4, (3,)), gymnasium.spaces.Discrete(3), frames=3)
    replay = Replay(task, ObservationSpec(task, 0, torch.device("cpu")), 400, priority)
    for step in range(2, 200):
        for source in range(3):
            stack = 1000 * source + np.arange(step - 2, step + 1, dtype=np.float32)
            replay.add(Transition(stack, source, source, stack + 1, False, step == 2, source))
    batch = replay.sample(3000, Returns(3, 1), np.random.default_rng(0))
    now, later = batch.now.numbers[..., 0], batch.later.numbers[..., 0]
    assert (np.diff(now) == 1).all() and (np.diff(later) == 1).all()
    assert (now[:, 0] // 1000 == batch.actions).all() and set(batch.actions) == {0, 1, 2}
    assert (batch.returns == batch.actions * (later - now)[:, 0]).all()


def walk(replay, rewards, terminal=False, helps=None):
    for t, reward in enumerate(rewards):
        ends, helped = terminal and t == len(rewards) - 1, helps[t] if helps else Help.NONE
        replay.add(
            Transition(stack([t] * 3), t, reward, stack([t + 1] * 3), ends, t == 0, help=helped)
        )


@pytest.mark.parametrize("terminal", [False, True])
@pytest.mark.parametrize("trace", [0, 0.7, 1])
def test_a_return_with_a_trace_follows_its_recursion(trace, terminal):
    replay, rewards, values = replay_of(TASK, 20), [1, 0, -2, 4], [9, 3, 5, 7, 11]
    walk(replay, rewards, terminal)
    walk(replay, [100])
    replay.values[:5], later, expected = values, 0 if terminal else 11, {}
    for t in (3, 2, 1, 0):
        mixed = later if t == 3 else (1 - trace) * values[t + 1] + trace * later
        expected[t + 1] = later = rewards[t] + 0.9 * mixed
    batch = replay.sample(60, Returns(8, 0.9, trace), np.random.default_rng(0))
    returns = dict(zip(batch.slots.tolist(), batch.returns.tolist(), strict=True))
    assert {slot: returns[slot] for slot in expected} == pytest.approx(expected, abs=1e-5)


def test_new_slots_are_valued_once_and_cut_off_ends_again_and_again():
    replay, rng = replay_of(TASK, 20), np.random.default_rng(0)
    walk(replay, [0, 0])
    walk(replay, [0], terminal=True)
    assert set(replay.unvalued(32, rng)[0]) == set(range(5))
    assert replay.unvalued(32, rng)[0].tolist() == [2]


def test_a_persons_rests_are_imitated_only_up_to_their_last_touch():
    replay, restored = replay_of(TASK, 20), replay_of(TASK, 20)
    walk(replay, [0] * 7, helps=[0, 2, 1, 1, 2, 1, 0])
    restored.load_state(replay.state())
    restored.restore([(0, replay.slots(0, replay.written))])
    for one in (replay, restored):
        batch = one.sample(50, Returns(1, 1), np.random.default_rng(0), helped=True)
        assert set(batch.actions) == {1, 2, 3, 4}


@pytest.mark.parametrize("size", [1e-3, 1, 5000])
def test_rewards_of_any_size_come_to_one_scale(size):
    rewards, scale = np.full(4000, -0.002 * size), RewardScale()
    rewards[::50], rewards[::400] = 0.3 * size, 2 * size
    scale.fit(rewards)
    scale.fit(7 * rewards)
    assert scale(size * np.array([0, 0.15, 0.3, -2.7])) == pytest.approx([0, 0.5, 1, -5])


@pytest.mark.parametrize("falls", [1, 300])
def test_the_unit_is_a_gain_however_often_it_loses(falls):
    rewards, scale = np.zeros(4000), RewardScale()
    rewards[:falls] = -0.6
    scale.fit(rewards[:1000])
    assert scale.unit == 0.6
    rewards[-30:] = 0.3
    scale.fit(rewards)
    assert (scale.unit, scale.settled) == (0.3, True)


@pytest.mark.parametrize(("moving_rows", "weight"), [(8, 0), (48, 0.1)])
def test_there_is_a_bonus_only_if_the_camera_moves(moving_rows, weight):
    rng, novelty = np.random.default_rng(0), Novelty((3, 48, 48), 50, 0.1, any_camera=False)
    for slot in range(50):
        frame = np.zeros((3, 48, 48), np.uint8)
        frame[:, :moving_rows] = rng.integers(0, 255, (3, moving_rows, 48))
        novelty.visit(slot, frame)
    assert novelty.weight == weight


def test_a_running_cost_is_not_the_unit_however_rare_the_other_rewards():
    rewards, scale = -np.random.default_rng(0).uniform(3e-4, 5e-4, 4000), RewardScale()
    rewards[[500, 900]] = 0.3, -0.6
    scale.fit(rewards)
    assert (scale.unit, scale.settled) == (0.3, False)


@pytest.mark.parametrize(("every", "unit"), [(16, 1), (1, 9000)])
def test_a_large_reward_is_the_unit_only_if_the_small_ones_come_at_most_steps(every, unit):
    rewards, scale = np.zeros(4000), RewardScale()
    rewards[::every], rewards[1] = 1, 9000
    scale.fit(rewards)
    assert scale.unit == unit

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.core import Task, Transition
from agents.replay import Replay

TASK = Task(gymnasium.spaces.Box(0, 255, (3, 1, 1), np.uint8), gymnasium.spaces.Discrete(256), 3)


def stack(frames):
    return np.array(frames, np.uint8).reshape(3, 1, 1)


@given(
    st.lists(st.tuples(st.integers(1, 12), st.booleans()), min_size=1, max_size=12),
    st.integers(1, 5),
    st.integers(8, 200),
)
def test_samples_match_a_plain_list_of_transitions(episodes, n_step, capacity):
    """Each frame, action and reward is its own serial number, so any mix-up shows."""
    replay, expected, number = Replay(TASK, capacity, n_step, gamma=0.5), {}, 0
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
    batch = replay.sample(64, np.random.default_rng(0))
    for row, action in enumerate(batch.actions):
        now, paid, discount, later = expected[action]
        assert batch.observations[row].ravel().tolist() == now
        assert batch.next_observations[row].ravel().tolist() == later
        assert (batch.returns[row], batch.discounts[row]) == pytest.approx((paid, discount))


def test_each_frame_is_stored_once_as_bytes():
    task = Task(gymnasium.spaces.Box(0, 255, (9, 48, 48), np.uint8), TASK.action_space, 3)
    assert Replay(task, 1000, 3, 0.9).nbytes == 1000 * 3 * 48 * 48

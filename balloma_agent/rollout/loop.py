"""The episode loop, which every command that plays goes through."""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from agents.core import Actor, Learner, Transition
from balloma_agent.loggers.clips import Clip
from device_env.common.clock import Clock
from device_env.common.errors import RecordingEnded
from device_env.controls.gestures import Gesture


class TimeIsUp(Exception):
    """The run's minutes have passed while the environment waited."""


class Env(Protocol):
    """An environment whose `info` has the keys of docs/environment.md.

    While `waiting` it has nothing to finish. `break_off` makes the next step an episode's last.
    """

    waiting: bool
    break_off: bool

    def reset(self, *, seed: int | None = None) -> tuple[np.ndarray, dict[str, Any]]: ...
    def act_now(self, action: Any) -> None: ...
    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]: ...
    def close(self) -> None: ...


@dataclass
class RunBudget:
    """Counts a run over all its players. The run ends at the first limit that it reaches."""

    most_episodes: int | None = None
    most_steps: int | None = None
    most_minutes: float | None = None
    begun: int = 0
    ended: int = 0
    steps: int = 0
    earlier_s: float = 0  # before the run was resumed
    elapsed_s: float = 0
    devices: set[str] = field(default_factory=set)  # those on which play has worked

    @property
    def run_s(self) -> float:
        return self.earlier_s + self.elapsed_s

    @property
    def used(self) -> float | None:
        """The share that is gone, or None if there is no limit."""
        pairs = (
            (self.ended, self.most_episodes),
            (self.steps, self.most_steps),
            (self.run_s / 60, self.most_minutes),
        )
        return max((gone / limit for gone, limit in pairs if limit), default=None)

    @property
    def spent(self) -> bool:
        return (self.used or 0) >= 1

    def open_episode(self) -> int:
        self.begun += 1
        return self.begun

    def count(self, last: bool, elapsed_s: float) -> None:
        """Players run side by side, so the run is as old as the oldest."""
        self.steps, self.ended = self.steps + 1, self.ended + last
        self.elapsed_s = max(self.elapsed_s, round(elapsed_s, 6))


@dataclass
class StepView:
    """What a step led to, and what the agent made of it: its `scores`, and the next `gesture`."""

    observation: np.ndarray
    scores: np.ndarray | None
    area: np.ndarray | None = None
    values: Mapping[str, float | None] = field(default_factory=dict)
    gesture: Gesture | None = None


@dataclass
class Step:
    """Episodes count from 1 and steps from 0. `episode_return` includes this step's reward.

    `trial` is set in evaluation, to the step at which the weights were set aside.
    """

    episode: int
    index: int
    reward: float
    episode_return: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]
    unix_s: float = 0
    run_s: float = 0
    budget_used: float | None = None
    metrics: Mapping[str, float] = field(default_factory=dict)
    device: str = ""
    source: int = 0
    trial: int | None = None
    lesson: int | None = None
    view: StepView | None = None
    clip: Clip | None = None  # of the whole episode, on its last step

    @property
    def last(self) -> bool:
        return self.terminated or self.truncated


def play_steps(
    env: Env,
    clock: Clock,
    actor: Actor,
    learner: Learner | None,
    budget: RunBudget,
    seed: int | None = None,
    source: int = 0,
) -> Iterator[Step]:
    """A transition reaches the learner only once the environment is sure that nothing broke it."""
    held: deque[Transition] = deque()
    started_s = clock.now()

    def release(unsure: int) -> None:
        while learner and len(held) > unsure:
            learner.observe(held.popleft())

    try:
        while True:
            observation, _ = env.reset(seed=seed)
            episode, seed = budget.open_episode(), None
            actor.begin_episode()
            index, total, last, linked = 0, 0.0, False, False
            action = actor.act(observation)
            while not last:
                following, reward, terminated, truncated, info = env.step(action)
                now_s, extras, last = clock.now(), actor.extras, terminated or truncated
                total += reward
                step = Step(episode, index, reward, total, terminated, truncated, info)
                budget.count(last, now_s - started_s)
                actor.observe_reward(reward)
                if not (last or budget.spent):
                    # The touch goes first; learning and logging fill the wait for the next frame.
                    action = actor.act(following)
                    env.act_now(action)
                # What was done by hands that we did not see teaches nothing.
                usable = info["action"] is not None and not info["broken"]
                if info["broken"]:
                    held.clear()
                elif learner and usable:
                    done = info["action"], reward, following, terminated
                    held.append(Transition(observation, *done, not linked, source, extras))
                release(0 if last else info["unsure"])
                step.metrics = learner.learn() if learner else {}
                observation, linked = following, usable
                step.unix_s, step.run_s = clock.started_unix_s + now_s, budget.run_s
                step.budget_used, step.source = budget.used, source
                step.view = StepView(following, actor.extras.get("scores"))
                yield step
                if budget.spent:
                    return
                index += 1
    except (RecordingEnded, TimeIsUp):
        return
    finally:
        release(0)

"""The episode loop, which every command that plays goes through."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from agents.core import Actor, Learner, Transition
from device_env.clock import Clock
from device_env.env import INTERRUPTED, GameEnv
from device_env.errors import RecordingEnded


@dataclass(frozen=True)
class Budget:
    """The run ends at the first limit that it reaches. Minutes are the device's."""

    episodes: int | None = None
    steps: int | None = None
    minutes: float | None = None

    def used(self, episodes: int, steps: int, elapsed_s: float) -> float | None:
        """The share that is gone, or None if there is no limit."""
        pairs = ((episodes, self.episodes), (steps, self.steps), (elapsed_s / 60, self.minutes))
        return max((gone / limit for gone, limit in pairs if limit), default=None)


@dataclass(frozen=True)
class Step:
    """Episodes count from 1 and steps from 0. `episode_return` includes this step's reward."""

    episode: int
    index: int
    reward: float
    episode_return: float
    loss: float | None
    terminated: bool
    truncated: bool
    unix_s: float
    info: dict[str, Any]
    budget_used: float | None

    @property
    def last(self) -> bool:
        return self.terminated or self.truncated


def play_steps(
    env: GameEnv,
    clock: Clock,
    actor: Actor,
    learner: Learner | None,
    budget: Budget,
    seed: int | None,
) -> Iterator[Step]:
    started_s = clock.now()
    episode = steps = 0
    while True:
        try:
            observation, _ = env.reset(seed=None if episode else seed)
        except RecordingEnded:
            return
        episode += 1
        actor.begin_episode()
        index, total, last, linked = 0, 0.0, False, False
        action = actor.act(observation)
        while not last:
            following, reward, terminated, truncated, info = env.step(action)
            unix_s, loss, last = clock.started_unix_s + clock.now(), None, terminated or truncated
            total, steps = total + reward, steps + 1
            used = budget.used(episode - 1 + last, steps, round(clock.now() - started_s, 6))
            spent = used is not None and used >= 1
            if not (last or spent):
                # The touch goes first; learning and logging fill the wait for the next frame.
                action = actor.act(following)
                env.act_now(action)
            # What led to a dialog, or was done by hands that we did not see, teaches nothing.
            usable = info["action"] is not None and info["outcome"] != INTERRUPTED
            if learner and usable:
                transition = Transition(
                    observation, info["action"], reward, following, terminated, not linked
                )
                learner.observe(transition)
                loss = learner.learn().get("loss")
            observation, linked = following, usable
            yield Step(
                episode, index, reward, total, loss, terminated, truncated, unix_s, info, used
            )
            if spent:
                return
            index += 1

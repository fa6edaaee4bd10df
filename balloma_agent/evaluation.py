"""Evaluation episodes, which choose the best weights.

They are played within the run, on a still copy of the weights and without exploring. So they count
as play time, and the learner learns from them as from any others.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Any

import numpy as np
from pydantic import Field

from agents.core import Actor, Agent, Weights
from balloma_agent.loop import Step
from device_env.env import INTERRUPTED
from device_env.files import Model

_LEAST_EPISODES = 3
_LEAST_SLACK, _MOST_SLACK = 0.02, 0.1  # shares of a mean return


class EvaluationSettings(Model):
    """An evaluation ends after `episodes`, or with the episode in which it passes `steps`."""

    every_steps: int = Field(3000, ge=1)
    episodes: int = Field(10, ge=1)
    steps: int = Field(600, ge=1)


@dataclass(frozen=True)
class Verdict:
    """Of the weights as they were at `step`."""

    step: int
    weights: Weights
    returns: tuple[float, ...] = ()

    @property
    def mean(self) -> float:
        return fmean(self.returns)

    @property
    def error(self) -> float:
        return stdev(self.returns) / math.sqrt(len(self.returns)) if len(self.returns) > 1 else 0.0


class Judge:
    """Says when to evaluate `weights`, and calls `keep` with each new best.

    Without `settings` it never evaluates.
    """

    def __init__(
        self,
        settings: EvaluationSettings | None,
        weights: Callable[[], Weights],
        keep: Callable[[Verdict], None],
    ) -> None:
        self._weights, self._keep = weights, keep
        self._settings, self._finished = settings or EvaluationSettings(), settings is None
        self._trial: Verdict | None = None
        self._steps = self._last_step = self._trial_steps = 0
        self._steps_left = math.inf
        self._lengths: deque[int] = deque(maxlen=10)
        self._players: set[str] = set()
        self._bar = -math.inf
        self.best: Verdict | None = None

    def trial(self) -> Verdict | None:
        """What an episode that begins now is to be played with, if not by exploring."""
        if self._lengths and not (self._trial or self._finished):
            s, length = self._settings, fmean(self._lengths)
            needed = min(s.steps + length, s.episodes * length)
            # The last one comes just before a known end, so that no learning is left unjudged.
            self._finished = self._steps_left < needed + (2 * len(self._players) - 1) * length
            if self._finished:
                due = self._steps > needed
            else:
                waited = self._steps - self._last_step
                due = waited >= s.every_steps and self._steps_left > 2.5 * needed
            if due:
                self._trial = Verdict(self._steps, self._weights())
                self._last_step, self._trial_steps = self._steps, 0
        return self._trial

    def add(self, step: Step) -> None:
        self._steps += 1
        if step.budget_used:
            self._steps_left = self._steps * (1 / step.budget_used - 1)
        if not step.last or step.info["outcome"] == INTERRUPTED:
            return
        self._lengths.append(step.index + 1)
        self._players.add(step.device)
        if self._trial and step.trial == self._trial.step:
            self._trial = replace(self._trial, returns=(*self._trial.returns, step.episode_return))
            self._trial_steps += step.index + 1
            if self._has_played(self._trial, self._settings.episodes, self._settings.steps):
                self._judge(self._trial)

    def close(self) -> None:
        """An evaluation that the run's end cuts short counts, if it has played enough."""
        if self._trial and self._has_played(self._trial, _LEAST_EPISODES, self._settings.steps / 2):
            self._judge(self._trial)

    def start_afresh(self) -> None:
        """For a new lesson, whose returns cannot be compared with the last one's."""
        self._trial, self._bar = None, -math.inf

    def state(self) -> list[float]:
        return [self._last_step, self._bar]

    def take_up(self, state: list[float] | None, steps: int) -> None:
        self._steps = steps
        if state:
            self._last_step, self._bar = int(state[0]), float(state[1])

    def _has_played(self, trial: Verdict, episodes: int, steps: float) -> bool:
        return len(trial.returns) >= episodes or self._trial_steps >= steps

    def _judge(self, trial: Verdict) -> None:
        """A few episodes are a rough measure, so later weights win unless clearly worse."""
        self._trial = None
        size = abs(trial.mean)
        slack = min(max(trial.error, _LEAST_SLACK * size), _MOST_SLACK * size)
        self._bar = max(self._bar, trial.mean - slack)
        if trial.mean >= self._bar:
            self.best = trial
            self._keep(trial)


class Seat(Actor):
    """One player's actor. It explores, except in episodes for which `ask` gives weights."""

    def __init__(self, agent: Agent, ask: Callable[[], Verdict | None]) -> None:
        self._agent, self._ask = agent, ask
        self._actor = self._explorer = agent.actor(explore=True)
        self.trial: int | None = None

    def begin_episode(self) -> None:
        if (verdict := self._ask()) is None:
            self._actor, self.trial = self._explorer, None
        elif verdict.step != self.trial:
            self._actor, self.trial = self._agent.actor(False, verdict.weights), verdict.step
        self._actor.begin_episode()

    def act(self, observation: np.ndarray) -> Any:
        action = self._actor.act(observation)
        self.memo = self._actor.memo
        return action

    def paid(self, reward: float) -> None:
        self._actor.paid(reward)

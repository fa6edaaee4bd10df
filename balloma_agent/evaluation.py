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

from agents.core import Agent, Weights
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
    returns: tuple[float, ...]

    @property
    def mean(self) -> float:
        return fmean(self.returns)

    @property
    def error(self) -> float:
        return stdev(self.returns) / math.sqrt(len(self.returns)) if len(self.returns) > 1 else 0.0


class Evaluator:
    """An actor that explores, except in evaluation episodes. It calls `keep` with each new best.

    Without `settings` it never evaluates.
    """

    def __init__(
        self, agent: Agent, settings: EvaluationSettings | None, keep: Callable[[Verdict], None]
    ) -> None:
        self._agent, self._keep = agent, keep
        self._settings, self._finished = settings or EvaluationSettings(), settings is None
        self._actor = self._explorer = agent.actor(explore=True)
        self._trial: Verdict | None = None
        self._steps = self._last_step = 0
        self._steps_left = math.inf
        self._lengths: deque[int] = deque(maxlen=10)
        self._bar = -math.inf
        self.best: Verdict | None = None

    @property
    def evaluating(self) -> bool:
        return self._trial is not None

    def begin_episode(self) -> None:
        if self._lengths and not (self._trial or self._finished):
            s, length = self._settings, fmean(self._lengths)
            needed = min(s.steps + length, s.episodes * length)
            # The last one comes just before a known end, so that no learning is left unjudged.
            self._finished = self._steps_left < needed + length
            if self._finished:
                due = self._steps > needed
            else:
                waited = self._steps - self._last_step
                due = waited >= s.every_steps and self._steps_left > 2.5 * needed
            if due:
                weights, self._last_step = self._agent.weights(), self._steps
                self._trial = Verdict(self._steps, weights, ())
                self._actor = self._agent.actor(False, weights)
        self._actor.begin_episode()

    def act(self, observation: np.ndarray) -> Any:
        return self._actor.act(observation)

    def add(self, step: Step) -> None:
        self._steps += 1
        if step.budget_used:
            self._steps_left = self._steps * (1 / step.budget_used - 1)
        if not step.last or step.info["outcome"] == INTERRUPTED:
            return
        self._lengths.append(step.index + 1)
        if self._trial:
            self._trial = replace(self._trial, returns=(*self._trial.returns, step.episode_return))
            if self._has_played(self._trial, self._settings.episodes, self._settings.steps):
                self._judge(self._trial)

    def close(self) -> None:
        """An evaluation that the run's end cuts short counts, if it has played enough."""
        if self._trial and self._has_played(self._trial, _LEAST_EPISODES, self._settings.steps / 2):
            self._judge(self._trial)

    def _has_played(self, trial: Verdict, episodes: int, steps: float) -> bool:
        played = len(trial.returns)
        return played >= episodes or (played > 0 and self._steps - trial.step >= steps)

    def _judge(self, trial: Verdict) -> None:
        """A few episodes are a rough measure, so later weights win unless clearly worse."""
        self._trial, self._actor = None, self._explorer
        size = abs(trial.mean)
        slack = min(max(trial.error, _LEAST_SLACK * size), _MOST_SLACK * size)
        self._bar = max(self._bar, trial.mean - slack)
        if trial.mean >= self._bar:
            self.best = trial
            self._keep(trial)

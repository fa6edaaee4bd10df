"""Evaluation episodes, which choose the best weights.

They are played within the run, on a still copy of the weights and without exploring. So they count
as play time, and the learner learns from them as from any others.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

import numpy as np
from pydantic import Field

from agents.core import Agent, Weights
from balloma_agent.loop import Step
from device_env.env import INTERRUPTED
from device_env.files import Model

_LEAST_EPISODES = 3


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
    """An actor that explores, except in evaluation episodes. It calls `keep` with each new best."""

    def __init__(
        self, agent: Agent, settings: EvaluationSettings, keep: Callable[[Verdict], None]
    ) -> None:
        self._agent, self._settings, self._keep = agent, settings, keep
        self._actor = self._explorer = agent.actor(explore=True)
        self._trial: Verdict | None = None
        self._steps = self._last_step = 0
        self._steps_left = math.inf
        self._bar = -math.inf
        self.best: Verdict | None = None

    @property
    def evaluating(self) -> bool:
        return self._trial is not None

    def begin_episode(self) -> None:
        s, waited = self._settings, self._steps - self._last_step
        # The last one comes just before a known end, so that no learning is left unjudged.
        closing = (
            self._steps_left < 1.3 * s.steps and self._steps > 2 * s.steps and waited > s.steps
        )
        due = waited >= s.every_steps and self._steps_left > 3 * s.steps
        if self._trial is None and (due or closing):
            weights, self._last_step = self._agent.weights(), self._steps
            self._trial, self._actor = (
                Verdict(self._steps, weights, ()),
                self._agent.actor(False, weights),
            )
        self._actor.begin_episode()

    def act(self, observation: np.ndarray) -> Any:
        return self._actor.act(observation)

    def add(self, step: Step) -> None:
        self._steps += 1
        if step.budget_used:
            self._steps_left = self._steps * (1 / step.budget_used - 1)
        if (trial := self._trial) and step.last and step.info["outcome"] != INTERRUPTED:
            self._trial = trial = Verdict(
                trial.step, trial.weights, (*trial.returns, step.episode_return)
            )
            if (
                len(trial.returns) >= self._settings.episodes
                or self._steps - trial.step >= self._settings.steps
            ):
                self._judge(trial)

    def close(self) -> None:
        """An evaluation that the run's end cuts short counts, if it has enough episodes."""
        if self._trial and len(self._trial.returns) >= _LEAST_EPISODES:
            self._judge(self._trial)

    def _judge(self, trial: Verdict) -> None:
        """A few episodes are a rough measure, so later weights win unless clearly worse."""
        self._trial, self._actor = None, self._explorer
        self._bar = max(self._bar, trial.mean - trial.error)
        if trial.mean + 0.5 * trial.error >= self._bar - 0.02 * abs(self._bar):
            self.best = trial
            self._keep(trial)

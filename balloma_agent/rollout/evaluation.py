"""Evaluation episodes, which choose the best weights.

They are played within the run, on a frozen copy of the weights and without exploring. So they count
as play time, and the learner learns from them as from any others.
"""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Any

import numpy as np

from agents.core import Actor, Agent, Weights
from balloma_agent.config.settings import EvaluationSettings
from balloma_agent.rollout.step import Step
from device_env.profiles.profile import FAIL
from device_env.step_info import INTERRUPTED

_LEAST_EPISODES = 3
_SILENT_STEPS = 300  # of each of the others, after which a worker is taken to be gone
_MIN_TOLERANCE, _MAX_TOLERANCE = 0.02, 0.1  # shares of a mean return
_LEAST_SPREAD, _MAX_SCORE_TOLERANCE = 0.5, 0.6  # shares of a mean score


@dataclass(frozen=True)
class EvaluationResult:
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


class Evaluator:
    """Says when to evaluate `weights`, and calls `keep` with each new best.

    Without `settings` it never evaluates. At most half of the workers do at once. The last
    evaluation comes just before a known end, unless the caller will hold it `afterwards`. An
    episode counts by its return, or `by_score`.
    """

    def __init__(
        self,
        settings: EvaluationSettings | None,
        weights: Callable[[], Weights],
        keep: Callable[[EvaluationResult], None],
        afterwards: bool = False,
        by_score: bool = False,
    ) -> None:
        self._by_score, self._spread = by_score, 0.0
        self._weights, self._keep, self._afterwards = weights, keep, afterwards
        self._settings = settings or EvaluationSettings()
        self._finished = self._never = settings is None
        self._trial: EvaluationResult | None = None
        self._steps = self._last_step = self._trial_steps = 0
        self._steps_left = math.inf
        self._lengths: deque[int] = deque(maxlen=10)
        self._last_seen: dict[int, int] = {}  # the step at which each worker was last seen
        self._evaluating: set[int] = set()
        self._explored = 0
        self._threshold = -math.inf
        self.best: EvaluationResult | None = None

    def trial(self, worker: int = 0) -> EvaluationResult | None:
        """What that worker's next episode is to be played with, if not by exploring."""
        if self._lengths and not (self._trial or self._finished) and self._due():
            self.begin_trial()
        if self._trial is None:
            return None
        s, workers = self._settings, max(1, len(self._last_seen))
        gone = self._steps - _SILENT_STEPS * workers
        self._evaluating = {one for one in self._evaluating if self._last_seen.get(one, 0) > gone}
        episodes = min(s.episodes, s.steps / fmean(self._lengths or [1]))
        if len(self._evaluating) < min(episodes, workers / 2):
            self._evaluating.add(worker)
        return self._trial if worker in self._evaluating else None

    def begin_trial(self) -> EvaluationResult:
        self._trial, self._evaluating = EvaluationResult(self._steps, self._weights()), set()
        self._last_step, self._trial_steps, self._explored = self._steps, 0, 0
        return self._trial

    @property
    def in_trial(self) -> bool:
        return self._trial is not None

    def add(self, step: Step) -> None:
        self._steps += 1
        self._explored += step.trial is None
        self._last_seen[step.source] = self._steps
        if step.budget_used:
            self._steps_left = self._steps * (1 / step.budget_used - 1)
        if not step.last or step.info.outcome == INTERRUPTED:
            return
        self._lengths.append(step.index + 1)
        if self._trial and step.trial == self._trial.step:
            # Of the score, what this episode gained: it may have gone on from the last one.
            result = step.episode_return - self._by_score * step.info.terms.get(FAIL, 0)
            self._trial = replace(self._trial, returns=(*self._trial.returns, result))
            self._trial_steps += step.index + 1
            if self._has_played(self._trial, self._settings.episodes, self._settings.steps):
                self._conclude(self._trial)

    def _due(self) -> bool:
        s, length, workers = self._settings, fmean(self._lengths), len(self._last_seen)
        # In steps of the whole run, while the others play on.
        needed = min(s.steps + length, s.episodes * length) * min(workers, 2)
        needed = max(needed, workers * length)
        if self._steps_left < needed + workers * length:
            self._finished = True
            return self._steps > needed and not self._afterwards
        explored = self._explored >= min(workers, 2) * self._trial_steps
        waited = self._steps - self._last_step >= s.every_steps
        return waited and explored and self._steps_left > 2.5 * needed

    def close(self) -> None:
        """An evaluation that the run's end cuts short counts, if it has played enough."""
        if self._trial and self._has_played(self._trial, _LEAST_EPISODES, self._settings.steps / 2):
            self._conclude(self._trial)

    def start_afresh(self) -> None:
        """For a new lesson, whose returns cannot be compared with the last one's."""
        self._trial, self._threshold = None, -math.inf
        self._finished = self._never

    def state(self) -> dict[str, float]:
        return {"last_step": self._last_step, "bar": self._threshold, "by_score": self._by_score}

    def load_state(self, state: dict[str, float] | None, steps: int) -> None:
        self._steps = steps
        if state:
            self._last_step, self._threshold = int(state["last_step"]), float(state["bar"])
            self._by_score = bool(state.get("by_score"))  # as the bar was set

    def _has_played(self, trial: EvaluationResult, episodes: int, steps: float) -> bool:
        return len(trial.returns) >= episodes or self._trial_steps >= steps

    def _conclude(self, trial: EvaluationResult) -> None:
        """A few episodes are a rough measure, so later weights win unless clearly worse."""
        self._trial = None
        size = abs(trial.mean)
        tolerance = min(max(trial.error, _MIN_TOLERANCE * size), _MAX_TOLERANCE * size)
        if self._by_score:  # scores have long tails, and a good agent's episodes are few
            count = len(trial.returns)
            if count > 2 and size:
                self._spread = trial.error * math.sqrt(count) / size
            share = max(self._spread, _LEAST_SPREAD) * math.sqrt(2 / count)
            tolerance = size * min(share, _MAX_SCORE_TOLERANCE)
        self._threshold = max(self._threshold, trial.mean - tolerance)
        if trial.mean >= self._threshold:
            self.best = trial
            self._keep(trial)


class EvaluationActor(Actor):
    """One worker's actor. It explores, except in episodes for which `ask` gives weights."""

    def __init__(self, agent: Agent, ask: Callable[[], EvaluationResult | None]) -> None:
        self._agent, self._ask = agent, ask
        self._actor = self._explorer = agent.actor(explore=True)
        self.trial: int | None = None

    def begin_episode(self) -> None:
        if (result := self._ask()) is None:
            self._actor, self.trial = self._explorer, None
        elif result.step != self.trial:
            self._actor, self.trial = self._agent.actor(False, result.weights), result.step
        self._actor.begin_episode()
        self.greedy = self._actor.greedy

    def act(self, observation: np.ndarray) -> Any:
        action = self._actor.act(observation)
        self.extras = self._actor.extras
        return action

    def observe_reward(self, reward: float) -> None:
        self._actor.observe_reward(reward)

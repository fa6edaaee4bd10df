"""Running totals of play, over the episodes that have ended."""

import math
import time
from collections import Counter, deque
from statistics import fmean
from typing import Any

from balloma_agent.loop import Step
from device_env.profile import FAIL, SUCCESS

RECENT = 30
LATE_MS = 20


def episode_result(step: Step) -> dict[str, Any]:
    """An episode's result, from its last step."""
    return {
        "episode": step.episode,
        "steps": step.index + 1,
        "outcome": step.info["outcome"],
        "return": round(step.episode_return, 6),
        "score": round(step.info["score"], 6),
        "elapsed_s": round(step.info["elapsed_s"], 3),
        "values": step.info["known"],
    }


class Tally:
    def __init__(self) -> None:
        self.steps = self.late_steps = self.misreads = 0
        self.outcomes: Counter[str] = Counter()
        self.recent: deque[dict[str, Any]] = deque(maxlen=RECENT)
        self.best_score = -math.inf
        self._returns = self._scores = 0.0
        self.start()

    def start(self) -> None:
        """Steps per second count from here."""
        self._started = time.perf_counter()

    @property
    def episodes(self) -> int:
        return self.outcomes.total()

    @property
    def steps_per_s(self) -> float:
        """By the wall clock, resets and learning included."""
        return self.steps / (time.perf_counter() - self._started)

    @property
    def recent_win_rate(self) -> float:
        return fmean(e["outcome"] == SUCCESS for e in self.recent) if self.recent else 0.0

    @property
    def recent_return(self) -> float:
        return fmean(e["return"] for e in self.recent) if self.recent else 0.0

    def add(self, step: Step) -> None:
        self.steps += 1
        self.late_steps += step.info["timing"].get("late_ms", 0) > LATE_MS
        if step.last:
            self.outcomes[step.info["outcome"]] += 1
            self.misreads += step.info["misreads"]
            self.recent.append(episode_result(step))
            self.best_score = max(self.best_score, step.info["score"])
            self._returns += step.episode_return
            self._scores += step.info["score"]

    def summary(self) -> dict[str, Any]:
        count = max(self.episodes, 1)
        return {
            "episodes": self.episodes,
            "steps": self.steps,
            "late_steps": self.late_steps,
            "misreads": self.misreads,
            "wins": self.outcomes[SUCCESS],
            "fails": self.outcomes[FAIL],
            "win_rate": self.outcomes[SUCCESS] / count,
            "mean_return": round(self._returns / count, 6),
            "mean_score": round(self._scores / count, 6),
        }

    def sentence(self) -> str:
        return (
            "Won {wins:,} of {episodes:,} episodes ({win_rate:.0%}) in {steps:,} steps; "
            "mean return {mean_return:.2f}, mean score {mean_score:.2f}."
        ).format(**self.summary())

"""Follows a run through its curriculum's lessons."""

from typing import Any

from balloma_agent.config.curriculum import CurriculumSettings
from balloma_agent.rollout.step import Step
from device_env.step_info import INTERRUPTED


class Curriculum:
    """Lessons count from 1."""

    def __init__(self, settings: CurriculumSettings, lesson: int) -> None:
        self._settings, self.lesson = settings, lesson
        self._episodes, self._smoothed = 0, 0.0

    def add(self, step: Step) -> bool:
        """Returns whether the next lesson begins."""
        s = self._settings
        if not step.last or step.lesson != self.lesson or step.info.outcome == INTERRUPTED:
            return False
        self._episodes += 1
        # A plain mean at first, so that the first episode does not weigh more than the others.
        share = max(1 - s.smoothing, 1 / self._episodes)
        self._smoothed += share * (step.episode_return - self._smoothed)
        if self.lesson == len(s.lessons) or self._episodes < s.min_episodes:
            return False
        measure = self._smoothed if s.measure == "reward" else step.budget_used or 0
        if measure < (s.lessons[self.lesson - 1].until or 0):
            return False
        self.begin(self.lesson + 1)
        return True

    def begin(self, lesson: int) -> None:
        self.lesson, self._episodes, self._smoothed = lesson, 0, 0.0

    def state(self) -> dict[str, Any]:
        return {"lesson": self.lesson, "episodes": self._episodes, "smoothed": self._smoothed}

    def load_state(self, state: dict[str, Any]) -> None:
        self.lesson, self._episodes = int(state["lesson"]), int(state["episodes"])
        self._smoothed = float(state["smoothed"])

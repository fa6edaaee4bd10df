"""What the episode loop asks between episodes: whether to stop, which lesson, whose weights."""

import math
from collections.abc import Callable
from typing import Any

from agents.core import Agent
from balloma_agent.common.signals import Stop
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout.curriculum import Curriculum
from balloma_agent.rollout.driver import Driver, Logger
from balloma_agent.rollout.evaluation import EvaluationResult, Evaluator
from balloma_agent.rollout.step import RunBudget, Step
from device_env.common.errors import BallomaError
from device_env.recovery.events import Event


class Supervisor:
    """By itself it sets no lesson, and asks for no evaluation."""

    lesson: int | None = None

    def __init__(
        self, stop: Stop, on_event: Callable[[Event, str], None] = lambda *_: None
    ) -> None:
        self.stop, self.on_event = stop, on_event

    def trial(self, source: int) -> EvaluationResult | None:
        """The weights that this worker is to evaluate, if any."""
        return None


class TrainingSupervisor(Supervisor, Logger):
    """Follows a run's steps, to move its schedules, evaluations and curriculum on."""

    def __init__(
        self,
        settings: RunSettings,
        agent: Agent,
        evaluator: Evaluator,
        budget: RunBudget,
        driver: Driver,
        terminal: Terminal,
    ) -> None:
        super().__init__(driver.stop, driver.log_event)
        self._settings, self._agent, self._evaluator = settings, agent, evaluator
        self._budget, self._terminal, self._curriculum = budget, terminal, None
        if settings.curriculum:
            self.lesson = settings.lesson or 1
            self._curriculum = Curriculum(settings.curriculum, self.lesson)

    def trial(self, source: int) -> EvaluationResult | None:
        return self._evaluator.trial(source)

    def log_step(self, step: Step) -> None:
        if not math.isfinite(step.metrics.get("loss", 0)):
            raise BallomaError(
                "The loss is no longer a number, so nothing more can be learned. Lower "
                "learner.learning_rate, or the reward's weights."
            )
        self._agent.progress = step.budget_used or 0
        self._evaluator.add(step)
        if self._curriculum and self._curriculum.add(step):
            self.lesson = self._curriculum.lesson
            self._terminal.say(f"Lesson {self.lesson} begins, at step {self._budget.steps:,}.")
            self._evaluator.start_afresh()

    def state(self) -> dict[str, Any]:
        lessons = self._curriculum.state() if self._curriculum else None
        return {"judge": self._evaluator.state(), "curriculum": lessons}

    def load_state(self, state: dict[str, Any] | None, logged_lesson: int | None) -> None:
        """The log may have got further than the checkpoint, or there may be no checkpoint."""
        self._evaluator.load_state(state and state["judge"], self._budget.steps)
        if (curriculum := self._curriculum) and self._settings.curriculum:
            if state and state["curriculum"]:
                curriculum.load_state(state["curriculum"])
            lesson = self._settings.lesson or max(curriculum.lesson, logged_lesson or 1)
            self.lesson = min(lesson, len(self._settings.curriculum.lessons))
            if self.lesson != curriculum.lesson:
                curriculum.begin(self.lesson)
                self._evaluator.start_afresh()

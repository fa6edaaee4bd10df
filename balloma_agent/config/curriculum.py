"""Lessons: changes to the environment that follow one another as the agent gets on."""

import re
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field

from balloma_agent.rollout.loop import Step
from device_env.common.schema import Model
from device_env.env import INTERRUPTED

# Plain words only, so that a stranger's settings cannot point a task at a file.
Word = Annotated[str, Field(pattern=r"^[\w-]*$")]


def _number(value: Any) -> Any:
    """YAML takes 1e-3 for text."""
    is_one = isinstance(value, str) and re.fullmatch(r"[-+]?\d+\.?\d*[eE][-+]?\d+", value)
    return float(value) if is_one else value


EnvArguments = dict[Word, Annotated[bool | int | float | Word | None, BeforeValidator(_number)]]


class Lesson(Model):
    """It lasts `until` the curriculum's measure reaches this."""

    until: float | None = None
    level: int | None = Field(None, ge=1, le=5)
    seconds: float | None = Field(None, gt=0)
    reward: dict[str, Any] = {}
    env_args: EnvArguments = {}


class CurriculumSettings(Model):
    measure: Literal["reward", "progress"] = "reward"
    smoothing: float = Field(0.9, ge=0, lt=1)
    min_episodes: int = Field(10, ge=1)
    lessons: tuple[Lesson, ...] = Field(min_length=1)

    @pydantic.model_validator(mode="after")
    def _lessons_end(self) -> Self:
        for number, lesson in enumerate(self.lessons[:-1], 1):
            if lesson.until is None:
                raise ValueError(f"lesson {number} needs 'until', since another follows it")
            if self.measure == "progress" and not 0 <= lesson.until <= 1:
                raise ValueError(f"'until' of lesson {number} is a share of the run, from 0 to 1")
        return self


class Curriculum:
    """Lessons count from 1."""

    def __init__(self, settings: CurriculumSettings, lesson: int) -> None:
        self._settings, self.lesson = settings, lesson
        self._episodes, self._smoothed = 0, 0.0

    def add(self, step: Step) -> bool:
        """Returns whether the next lesson begins."""
        s = self._settings
        if not step.last or step.lesson != self.lesson or step.info["outcome"] == INTERRUPTED:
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

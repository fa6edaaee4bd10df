"""The settings of a curriculum: changes to the environment, as the agent gets on."""

import re
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import BeforeValidator, Field

from device_env.common.schema import Model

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

"""A run's settings: defaults, then a YAML file, then flags."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BeforeValidator, Field

from agents.core import Settings
from agents.registry import AGENTS
from balloma_agent.evaluation import EvaluationSettings
from device_env import files
from device_env.errors import InputError
from device_env.make import EnvSettings

SETTINGS_VERSION = 1

Paths = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class RunSettings(EnvSettings):
    """The keys are the flags of `train`. `learner` holds the agent's own settings."""

    agent: str = "dqn"
    seed: int | None = Field(None, ge=0, lt=2**32)
    episodes: int | None = Field(None, ge=1)
    steps: int | None = Field(None, ge=1)
    minutes: float | None = Field(None, gt=0)
    accelerator: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    demos: Paths = ()
    pretrain: Paths = ()
    init: str | None = None
    evaluation: EvaluationSettings = EvaluationSettings()
    learner: dict[str, Any] = {}

    def or_limited(self, **limit: int) -> Self:
        """These settings with `limit`, unless they already set an end to the run."""
        return (
            self if self.episodes or self.steps or self.minutes else self.model_copy(update=limit)
        )

    def learner_settings(self) -> Settings:
        if self.agent not in AGENTS:
            raise InputError(
                f"There is no agent '{self.agent}'{files.suggest(self.agent, AGENTS)}. "
                f"Give --agent one of: {', '.join(AGENTS)}."
            )
        model = AGENTS[self.agent].settings_class()
        return files.validate(model, self.learner, f"the learner settings of '{self.agent}'")


def gather(
    flags: Mapping[str, Any],
    config: Path | None = None,
    assignments: Sequence[str] = (),
    base: Mapping[str, Any] | None = None,
) -> RunSettings:
    """`flags` maps dotted keys to values, None where the flag was not given."""
    data = dict(base or {})
    if config:
        from_file = files.read_mapping(config)
        files.check_version(from_file.pop("version", SETTINGS_VERSION), SETTINGS_VERSION, config)
        files.validate(RunSettings, from_file, config)
        data = files.merged(data, from_file)
    given = [*map(_assignment, assignments), *(f for f in flags.items() if f[1] is not None)]
    if config and "learner.preset" in dict(given):
        data.pop("learner", None)  # a run's own file names every setting, and would undo the preset
    for key, value in given:
        for part in reversed(key.split(".")):
            value = {part: value}
        data = files.merged(data, value)
    return files.validate(RunSettings, data, "the flags")


def _assignment(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    try:
        if key.strip() and equals:
            return key.strip(), yaml.safe_load(value)
    except (yaml.YAMLError, ValueError):
        pass
    raise InputError(f"--set '{text}' is not KEY=VALUE. Write it like --set reward.fail=-1.")

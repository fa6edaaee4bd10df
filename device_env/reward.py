"""Turns readings into reward. docs/environment.md gives both forms and the reasons for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from device_env.files import Model

_CONVINCING = 3  # readings in a row

Values = Mapping[str, float | None]


class NumberTerm(Model):
    """A number that should rise. Its total is read from `total_from`, or else is `total`."""

    weight: float
    total: float = Field(1, gt=0)
    total_from: str | None = None


class RewardSettings(Model):
    form: Literal["change", "original"] = "change"
    numbers: dict[str, NumberTerm] = {}
    time_weight: float = 0.7
    time_scale_s: float = Field(60, gt=0)
    success: float = 2
    fail: float = -0.6
    original_fail: float = -2


@dataclass(frozen=True)
class Progress:
    """Where an episode stands: its age, and the last believable reading of each number."""

    elapsed_s: float = 0
    values: Mapping[str, float] = field(default_factory=dict)
    lower_readings: Mapping[str, int] = field(default_factory=dict)

    def after(self, settings: RewardSettings, elapsed_s: float, values: Values) -> "Progress":
        """An unread number keeps its last value, as does a count that passed its total or fell.

        A count that stays lower shows that the higher one was the misreading, and replaces it.
        """
        known = {**self.values, **{k: v for k, v in values.items() if v is not None}}
        lower = dict(self.lower_readings)
        for name, term in settings.numbers.items():
            if (read := values.get(name)) is None:
                continue
            lower[name] = lower.get(name, 0) + 1 if read < self.values.get(name, read) else 0
            if 0 < lower[name] < _CONVINCING or read > known.get(term.total_from or "", read):
                del known[name]
            else:
                lower[name] = 0
        return Progress(elapsed_s, {**self.values, **known}, lower)


def reward_terms(
    settings: RewardSettings, before: Progress, after: Progress, outcome: str | None
) -> dict[str, float]:
    """The named parts of one step's reward. `outcome` is success, fail or None."""
    original = settings.form == "original"
    if original and outcome:
        return {outcome: settings.success if outcome == "success" else settings.original_fail}
    if original:
        return _levels(settings, after)
    terms = {
        name: term.weight * (after.values[name] - before.values[name])
        if name in before.values
        else 0.0
        for name, term in settings.numbers.items()
    }
    waited_s = after.elapsed_s - before.elapsed_s
    terms["elapsed"] = -settings.time_weight * waited_s / settings.time_scale_s
    if outcome:
        terms[outcome] = settings.success if outcome == "success" else settings.fail
    return terms


def score(settings: RewardSettings, progress: Progress) -> float:
    """The original's formula, which at an episode's end is its score."""
    return sum(_levels(settings, progress).values())


def _levels(settings: RewardSettings, progress: Progress) -> dict[str, float]:
    terms = {}
    for name, term in settings.numbers.items():
        total = progress.values.get(term.total_from or "") or term.total
        terms[name] = term.weight * progress.values.get(name, 0) / total
    terms["elapsed"] = -settings.time_weight * progress.elapsed_s / settings.time_scale_s
    return terms

"""Turns readings into reward. docs/environment.md gives both forms and the reasons for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from device_env.files import Model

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

    def after(self, settings: RewardSettings, elapsed_s: float, values: Values) -> "Progress":
        """An unread number keeps its last value, as does a count that fell or passed its total."""
        known = {**self.values, **{k: v for k, v in values.items() if v is not None}}
        for name, term in settings.numbers.items():
            impossible = known.get(name, 0) > known.get(term.total_from or "", float("inf"))
            if name in self.values and (impossible or known[name] < self.values[name]):
                known[name] = self.values[name]
            elif impossible:
                del known[name]
        return Progress(elapsed_s, known)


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

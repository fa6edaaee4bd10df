"""Turns readings into reward. docs/environment.md gives both forms and the reasons for them."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Literal

import numpy as np
from pydantic import Field

from device_env.common.errors import InputError
from device_env.common.schema import Model

_CONVINCING = 3  # readings in a row
_ROOM = 4  # times the largest jump so far, which is then no leap

FUNCTION = "function"

Values = Mapping[str, float | None]
RewardFunction = Callable[[Mapping[str, float], Mapping[str, float], str | None], float]


class NumberTerm(Model):
    """Each point that the number rises by pays `weight`, and each that it falls by costs as much.

    It only ever moves the way that it `goes`, and seldom by more than `leap` in one step, unless
    it has been seen to. Its total is read from `total_from`, or else is `total`.
    """

    weight: float
    goes: Literal["up", "down", "both"] = "up"
    leap: float = Field(10, gt=0)
    total: float = Field(1, gt=0)
    total_from: str | None = None

    @property
    def sign(self) -> int:
        return {"up": 1, "down": -1, "both": 0}[self.goes]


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
    """Where an episode stands: its age, and the last believable reading of each number.

    `doubted` has the readings since then, and `misreads` counts those that proved wrong. `jumps`
    has each number's largest move the way that it goes, in this episode or an earlier one.
    """

    elapsed_s: float = 0
    values: Mapping[str, float] = field(default_factory=dict)
    doubted: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    misreads: int = 0
    jumps: Mapping[str, float] = field(default_factory=dict)

    def after(self, settings: RewardSettings, elapsed_s: float, values: Values) -> "Progress":
        """A number keeps its last value while it is unread or in doubt."""
        known = {**self.values, **{k: v for k, v in values.items() if v is not None}}
        doubted, misreads, jumps = dict(self.doubted), self.misreads, dict(self.jumps)
        for name, term in settings.numbers.items():
            if (read := values.get(name)) is None:
                continue
            if read > known.get(term.total_from or "", read):
                del known[name]
                misreads += 1
            elif name in self.values:
                believed, in_doubt = self.values[name], doubted.get(name, ())
                leap = self._leap(name, term)
                known[name], doubted[name], wrong = _weigh(term, leap, believed, in_doubt, read)
                misreads += wrong
                move = known[name] - believed
                # A move that is taken back shows that the largest may have been a misreading.
                jumps[name] = max(jumps.get(name, 0), abs(move)) if term.sign * move >= 0 else 0
        return Progress(elapsed_s, {**self.values, **known}, doubted, misreads, jumps)

    def settled(self, settings: RewardSettings, final: Values) -> "Progress":
        """At the end no reading can follow. `final` is what the end screen shows, if anything.

        That counts unless it lies the wrong way, as while it is being counted up. Otherwise a leap
        is believed, unless it looks like the same number with digits gained or lost.
        """
        values = {**self.values, **{name: v for name, v in final.items() if v is not None}}
        for name, term in settings.numbers.items():
            believed, (*_, last) = self.values.get(name), self.doubted.get(name) or [None]
            if believed is None:
                continue
            if last and believed and _is_garbled(last, believed, self._leap(name, term)):
                last = None
            onwards = (v for v in (final.get(name), last) if v is not None)
            values[name] = next((v for v in onwards if term.sign * (v - believed) >= 0), believed)
        return replace(self, values=values, doubted={})

    def _leap(self, name: str, term: NumberTerm) -> float:
        return max(term.leap, _ROOM * self.jumps.get(name, 0))


def _is_garbled(read: float, believed: float, leap: float) -> bool:
    if abs(read) > 8 * abs(believed) and abs(read - believed) > 10 * leap:
        return True
    shorter, longer = sorted((f"{value:.12g}" for value in (read, believed)), key=len)
    rest = iter(longer)
    return len(shorter) < len(longer) and all(char in rest for char in shorter)


def _weigh(
    term: NumberTerm, leap: float, believed: float, doubted: tuple[float, ...], read: float
) -> tuple[float, tuple[float, ...], int]:
    """What is believed after `read`, what is still in doubt, and how many readings were wrong.

    A leap needs one more reading to bear it out. A number that stays on the wrong side shows that
    the believed one was the misreading, and replaces it.
    """
    sign = term.sign
    backwards = [value for value in doubted if sign * (value - believed) < 0]
    if sign * (read - believed) < 0:
        if read == -believed:  # a sprite that passes in front of it looks like a minus sign
            return believed, doubted, 1
        if len(backwards) + 1 >= _CONVINCING:
            return read, (), 1
        return believed, (*backwards, read), len(doubted) - len(backwards)
    wrong = len(doubted)
    if (doubted and not backwards and (read - doubted[-1]) * (doubted[-1] - believed) >= 0) or (
        doubted and not sign and abs(read - doubted[-1]) <= leap < abs(read - believed)
    ):
        believed, leap, wrong = doubted[-1], max(leap, _ROOM * abs(doubted[-1] - believed)), 0
    return (believed, (read,), wrong) if abs(read - believed) > leap else (read, (), wrong)


def reward_terms(
    settings: RewardSettings, before: Progress, after: Progress, outcome: str | None
) -> dict[str, float]:
    """The named parts of one step's reward. `outcome` is success, fail or None."""
    original = settings.form == "original"
    if original and outcome:
        return {outcome: settings.success if outcome == "success" else settings.original_fail}
    if original:
        return _levels(settings, after)
    terms = dict.fromkeys(settings.numbers, 0.0)
    for name, term in settings.numbers.items():
        if name in before.values:
            terms[name] = term.weight * (after.values[name] - before.values[name])
    waited_s = after.elapsed_s - before.elapsed_s
    terms["elapsed"] = -settings.time_weight * waited_s / settings.time_scale_s
    if outcome:
        terms[outcome] = settings.success if outcome == "success" else settings.fail
    return terms


def paid_by(
    function: RewardFunction, before: Progress, after: Progress, outcome: str | None
) -> float:
    """A number that was first read in this step has not changed in it."""
    then = {**after.values, **before.values, "elapsed_s": before.elapsed_s}
    paid = function(then, {**after.values, "elapsed_s": after.elapsed_s}, outcome)
    if not (isinstance(paid, Real | np.bool_) and math.isfinite(paid)):
        raise InputError(f"The reward function returned {paid!r}. Make it return a finite number.")
    return float(paid)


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

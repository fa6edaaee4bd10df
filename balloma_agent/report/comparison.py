"""Two runs side by side: what has changed, and whether chance could account for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from balloma_agent.config.settings import RunSettings
from balloma_agent.report import intervals
from balloma_agent.report.faults import count_of
from balloma_agent.report.figures import Figures
from balloma_agent.report.health import by_episode
from balloma_agent.report.intervals import Estimate

WORSE, BETTER, SAME, TOO_FEW = "worse", "better", "much the same", "too few episodes to tell"
LEAST_EPISODES = 5
_ALIKE = ("seconds", "rate", "reward")


@dataclass(frozen=True)
class _Measure:
    """A change under `least` does not count, however sure it is: frame rate and memory drift from
    night to night. An interval that reaches past `large` leaves the question open. Both are shares
    of the figure, or of `floor` if that is more."""

    key: str
    title: str
    form: str
    large: float
    least: float = 0
    higher_is_better: bool = True
    floor: float = 0


_WINS = _Measure("win_rate", "Win rate", ",.0%", 0.25, floor=1)
_SCORE = _Measure("score", "Mean score", ",.2f", 0.3)
_RETURN = _Measure("return", "Mean return", ",.2f", 0.3)
_OF_HEALTH = (
    _Measure("fps", "Frame rate", ",.1f", 0.1, 0.05),
    _Measure("memory_mb", "Memory in MB", ",.0f", 0.2, 0.1, higher_is_better=False, floor=100),
)
_OF_FAULTS = {
    "crashed": _Measure("crashes", "Crashes an hour", ",.1f", 0.5, higher_is_better=False),
    "frozen": _Measure("hangs", "Hangs an hour", ",.1f", 0.5, higher_is_better=False),
    "exception": _Measure("exceptions", "Exceptions an hour", ",.1f", 0.5, higher_is_better=False),
}


@dataclass(frozen=True)
class Change:
    """What too few episodes leave unknown is NaN in the estimate."""

    measure: _Measure
    estimate: Estimate
    verdict: str
    device: str | None = None
    by_ranks: bool = False  # the verdict is the rank test's, and not the interval's

    @property
    def title(self) -> str:
        return self.measure.title + f" on {self.device}" * bool(self.device)

    def cells(self) -> dict[str, str]:
        (before, after, low, high), form = self.estimate, self.measure.form
        unit = " points" * form.endswith("%")

        def signed(x: float) -> str:
            return f"{x:+z{form}}".rstrip("%")

        first, second = (f"{x:z{form}}" if np.isfinite(x) else "-" for x in (before, after))
        change = signed(after - before) + unit if np.isfinite(after - before) else "-"
        interval = f"{signed(low)} to {signed(high)}{unit}" if np.isfinite(low) else "-"
        return {
            "Figure": self.title, "Before": first, "After": second, "Change": change,
            f"{intervals.CONFIDENCE:.0%} interval": interval,
            "Verdict": self.verdict + " (by ranks)" * self.by_ranks,
        }  # fmt: skip

    def summary(self) -> dict[str, Any]:
        numbers = *self.estimate, self.estimate.after - self.estimate.before
        before, after, low, high, change = (
            round(x, 6) if np.isfinite(x) else None for x in numbers
        )
        return {
            "figure": self.measure.key, "device": self.device, "before": before, "after": after,
            "change": change, "interval": None if low is None else [low, high],
            "verdict": self.verdict, "by_ranks": self.by_ranks,
        }  # fmt: skip


@dataclass(frozen=True)
class Comparison:
    before: Figures
    after: Figures
    changes: list[Change]
    notes: list[str]

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.verdict == WORSE]

    @property
    def sentence(self) -> str:
        def named(verdict: str) -> str:
            titles = (change.title for change in self.changes if change.verdict == verdict)
            *some, last = [title[0].lower() + title[1:] for title in titles] or [""]
            return f"{', '.join(some)} and {last}" if some else last

        claim = f"{self.after.name} is worse than {self.before.name}"
        said = f"{claim} in {named(WORSE)}." if self.regressions else f"Nothing shows that {claim}."
        unsure = named(TOO_FEW)
        return said + f" There are too few episodes to tell about {unsure}." * bool(unsure)


def compare(before: Figures, after: Figures) -> Comparison:
    changes = [*_of_play(before, after), *_of_health(before, after), *_of_faults(before, after)]
    return Comparison(before, after, changes, list(_notes(before, after)))


def _of_play(a: Figures, b: Figures) -> Iterator[Change]:
    if a.has_wins or b.has_wins:
        yield _change(_WINS, a.judged.won, b.judged.won, intervals.of_shares)
    if a.scored and b.scored:
        yield _of_results(_SCORE, a.judged.scores, b.judged.scores)
    else:
        yield _of_results(_RETURN, a.judged.returns, b.judged.returns)


def _of_results(measure: _Measure, before: np.ndarray, after: np.ndarray) -> Change:
    """A few very high scores widen the interval, even if one run's all lie above the other's."""
    change = _change(measure, before, after, intervals.of_means)
    if change.verdict == TOO_FEW and np.isfinite(change.estimate.low):
        first, second, *_ = change.estimate
        large = abs(second - first) > measure.large * abs(first)
        if large and intervals.rank_shift(before, after) == np.sign(second - first):
            return replace(change, verdict=BETTER if second > first else WORSE, by_ranks=True)
    return change


def _of_health(a: Figures, b: Figures) -> Iterator[Change]:
    """Each phone against itself, unless each run had one."""
    pairs: dict[str | None, Any] = {
        n: (a.health[n], b.health[n]) for n in a.health if n in b.health
    }
    if len(a.health) == len(b.health) == 1:
        pairs = {None: (*a.health.values(), *b.health.values())}
    for device, (of_a, of_b) in pairs.items():
        for measure in _OF_HEALTH:
            before = by_episode(of_a, measure.key, a.judged.numbers)
            after = by_episode(of_b, measure.key, b.judged.numbers)
            if len(before) and len(after):
                yield _change(measure, before, after, intervals.of_means, device)


def _of_faults(a: Figures, b: Figures) -> Iterator[Change]:
    hours = a.device_hours, b.device_hours
    if not (a.has_faults and b.has_faults and min(hours) > 0):
        return
    for kind, measure in _OF_FAULTS.items():
        counts = count_of(a.faults, kind), count_of(b.faults, kind)
        if kind == "exception" and not any(counts):  # only a browser game tells of any
            continue
        estimate = intervals.of_rates(counts, hours)
        yield Change(measure, estimate, _verdict(measure, estimate) if any(counts) else "none seen")


def _change(
    measure: _Measure,
    before: np.ndarray,
    after: np.ndarray,
    estimate_of: Callable[[np.ndarray, np.ndarray], Estimate],
    device: str | None = None,
) -> Change:
    if min(len(before), len(after)) < LEAST_EPISODES:
        first, second = (float(x.mean()) if len(x) else np.nan for x in (before, after))
        return Change(measure, Estimate(first, second, np.nan, np.nan), TOO_FEW, device)
    estimate = estimate_of(before, after)
    return Change(measure, estimate, _verdict(measure, estimate), device)


def _verdict(measure: _Measure, estimate: Estimate) -> str:
    before, after, low, high = estimate
    size = max(abs(before) or abs(after), measure.floor)
    if (low > 0 or high < 0) and abs(after - before) >= max(measure.least * size, 1e-6):
        return BETTER if (after > before) == measure.higher_is_better else WORSE
    return TOO_FEW if max(-low, high) > max(measure.large * size, 1e-6) else SAME


def _is_fixed(settings: RunSettings) -> bool:
    return bool(settings.played) or settings.agent == "random"


def _notes(a: Figures, b: Figures) -> Iterator[str]:
    known = {group.signature for group in a.faults}
    for group in b.faults if a.settings and _is_fixed(a.settings) else ():
        if group.of_the_game and group.signature and group.signature not in known:
            yield f"New in {b.name}: {len(group.occurrences)} x {group.title}: {group.cause}"
    if not (a.settings and b.settings and _is_fixed(a.settings) and _is_fixed(b.settings)):
        yield "The intervals assume an agent that stays the same, as one in training does not."
    else:
        if a.settings.played != b.settings.played:
            yield "They were played by different policies."
        if unlike := [k for k in _ALIKE if getattr(a.settings, k) != getattr(b.settings, k)]:
            yield f"These settings differ too, and may account for a change: {', '.join(unlike)}."
    if a.health and b.health and not any(_of_health(a, b)):
        yield "Frame rate and memory are not compared, since no device has samples in both runs."
    models = [{about.get("model") for about in run.about.values()} for run in (a, b)]
    if all(models) and models[0] != models[1]:
        yield "They were played on different models of device."

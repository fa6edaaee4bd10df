"""The numbers of one run, or of a log by itself: totals, curves, timing and unread rates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from balloma_agent.config.settings import RunSettings
from balloma_agent.report.faults import FaultGroup, fault_groups
from balloma_agent.report.health import leak_sentence, slow_down_sentence
from balloma_agent.runs.folder import RunFolder
from balloma_agent.runs.health_log import Health, read_devices, read_health
from balloma_agent.runs.stats import LATE_MS, EpisodeStats
from balloma_agent.runs.step_log import STEPS_FILE
from balloma_agent.runs.step_reader import read_steps
from balloma_agent.runs.step_table import VALUE_COLUMNS, Episodes, Steps, judged
from device_env.common.errors import InputError
from device_env.profiles.profile import PLAYING, SUCCESS, Profile
from device_env.step_info import INTERRUPTED

_MOST_POINTS, _LEAST_EPISODES, _LEAST_ROWS, _MOST_ACTIONS = 60, 8, 100, 9
_WAYS = ("right", "down", "left", "up")


@dataclass(frozen=True)
class Curve:
    steps: np.ndarray
    minutes: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Judged:
    """A row for each episode that ended, and was not interrupted."""

    numbers: np.ndarray
    outcomes: np.ndarray
    returns: np.ndarray
    scores: np.ndarray

    @property
    def won(self) -> np.ndarray:
        return self.outcomes == SUCCESS


@dataclass(frozen=True)
class Figures:
    """`folder`, `settings` and `profile` are a run's; a log by itself has none of them."""

    name: str
    folder: Path | None
    settings: RunSettings | None
    profile: Profile | None
    summary: dict[str, Any]
    curves: dict[str, Curve]
    actions: tuple[str, dict[str, Curve]]
    timing: dict[str, str]
    unread: dict[str, float]
    devices: dict[str, dict[str, Any]]
    notes: Sequence[str]
    judged: Judged
    faults: list[FaultGroup]
    health: dict[str, Health]
    about: dict[str, dict[str, str]]  # each device, and the app on it

    @property
    def subject(self) -> str | None:
        """The game or the task."""
        return self.settings.subject if self.settings else None

    @property
    def has_faults(self) -> bool:
        """Whether it would have logged any."""
        return bool(self.settings and not self.settings.env)

    @property
    def device_hours(self) -> float:
        return self.summary["minutes"] / 60 * max(len(self.devices), 1)

    @property
    def findings(self) -> list[str]:
        limit = self.settings.care.leak_mb_a_minute if self.settings else 0
        return [
            f"{device}: " * (len(self.health) > 1) + sentence
            for device, health in self.health.items()
            for sentence in (leak_sentence(health, limit), slow_down_sentence(health))
            if sentence
        ]

    @property
    def scored(self) -> bool:
        return "Score" in self.curves and self.summary["mean_score"] is not None

    @property
    def by_score(self) -> bool:
        return self.scored and not self.has_wins

    @property
    def has_wins(self) -> bool:
        return "Win rate" in self.curves


def log_of(place: Path) -> Path:
    log = place / STEPS_FILE if place.is_dir() else place
    if not log.is_file():
        lacks = f"has no {STEPS_FILE}" if place.is_dir() else "is not there"
        raise InputError(f"{place} {lacks}. Give a run folder that has begun, or a log of steps.")
    return log


def figures_of(place: Path) -> Figures:
    run = RunFolder((log := log_of(place)).parent)
    settings = run.settings() if run.exists and log.name == STEPS_FILE else None
    faults = fault_groups(run.path) if settings else []
    steps = read_steps(log, (*VALUE_COLUMNS, "action"), empty_is_fine=bool(faults))
    episodes, stats = steps.episodes(), EpisodeStats()
    stats.count_log(steps, episodes)
    minutes = np.fmax.accumulate(steps.run_s) / 60
    summary = stats.summary() | {"minutes": round(float(np.nan_to_num(minutes).max(initial=0)), 2)}
    if "score" not in steps.columns:
        summary["mean_score"] = None
    profile = run.profile() if settings else None
    has_wins = summary["wins"] > 0 or not settings or bool(profile and profile.can_be_won)
    kept, scores = judged(episodes.outcome), np.nan_to_num(steps["score"][episodes.last_row])
    columns = episodes.number, episodes.outcome, episodes.returns, scores.astype(float)
    return Figures(
        name=(log.resolve().parent if log.name == STEPS_FILE else log).name,
        folder=run.path if settings else None,
        settings=settings,
        profile=profile,
        summary=summary,
        curves=_curves(steps, episodes, minutes, settings, has_wins),
        actions=_actions(steps, minutes),
        timing=_timing(steps, summary),
        unread=_unread(steps),
        devices=_devices(steps, episodes),
        notes=steps.notes,
        judged=Judged(*(column[kept] for column in columns)),
        faults=faults,
        health=read_health(run.path) if settings else {},
        about=read_devices(run.path) if settings else {},
    )


def named_apart(runs: Sequence[Figures], places: Sequence[Path]) -> list[Figures]:
    """Runs of one name are called by their paths."""
    names = Counter(run.name for run in runs)
    return [
        replace(run, name=str(place)) if names[run.name] > 1 else run
        for run, place in zip(runs, places, strict=True)
    ]


def totals(runs: Sequence[Figures]) -> dict[str, Any]:
    values: dict[str, list[tuple[float, int]]] = {}
    for run in runs:
        for name, mean in run.summary["mean_values"].items():
            values.setdefault(name, []).append((mean, len(run.judged.numbers)))
    means = {name: round(fmean(*zip(*pairs, strict=True)), 6) for name, pairs in values.items()}
    judged = Judged(*map(np.concatenate, zip(*(astuple(run.judged) for run in runs), strict=True)))
    steps, interrupted, minutes = (
        sum(run.summary[key] for run in runs) for key in ("steps", "interrupted", "minutes")
    )
    summary = _totals(judged.outcomes, judged.returns, judged.scores, steps, interrupted)
    if any(run.summary["mean_score"] is None for run in runs):
        summary["mean_score"] = None
    return summary | {"mean_values": means, "minutes": round(minutes, 2)}


def _totals(
    outcomes: np.ndarray, returns: np.ndarray, scores: np.ndarray, steps: int, interrupted: int
) -> dict[str, Any]:
    """The arrays leave out the episodes that were interrupted."""
    wins, count = int((outcomes == SUCCESS).sum()), max(len(outcomes), 1)
    return {
        "episodes": len(outcomes) + interrupted, "steps": steps, "interrupted": interrupted,
        "wins": wins, "win_rate": wins / count,
        "mean_return": round(float(returns.sum()) / count, 6),
        "mean_score": round(float(np.nansum(scores)) / count, 6),
    }  # fmt: skip


def _binned(rows: np.ndarray, values: np.ndarray, minutes: np.ndarray, least: int) -> Curve:
    """Means of equally many values, each at the last row that it takes in."""
    known = np.isfinite(values)
    rows, values = rows[known], values[known].astype(np.float64)
    count = min(_MOST_POINTS, max(len(rows) // least, min(len(rows), 5)))
    edges = np.linspace(0, len(rows), count + 1).astype(int)
    means = np.add.reduceat(values, edges[:-1]) / np.diff(edges) if count else values
    last = rows[edges[1:] - 1]
    return Curve(last + 1.0, minutes[last], means)


def _curves(
    steps: Steps, episodes: Episodes, minutes: np.ndarray, settings: RunSettings | None, won: bool
) -> dict[str, Curve]:
    kept = judged(episodes.outcome)
    series = {"Return": episodes.returns}
    scores = {} if settings and settings.env else {"Score": steps["score"][episodes.last_row]}
    if won:
        series = {"Win rate": (episodes.outcome == SUCCESS).astype(float)} | series | scores
    else:
        series = scores | series
    for name, finals in steps.final_values(episodes).items():
        same = np.array_equal(finals[kept], series.get("Score", finals + 1)[kept])
        if f"reward_{name}" in steps.names and not same:
            series[f"{name.capitalize()} at the end"] = finals
    curves = {
        title: _binned(episodes.last_row[kept], values[kept], minutes, _LEAST_EPISODES)
        for title, values in series.items()
    }
    return curves | {"Loss": _binned(np.arange(steps.count), steps["loss"], minutes, _LEAST_ROWS)}


def _actions(steps: Steps, minutes: np.ndarray) -> tuple[str, dict[str, Curve]]:
    """A title, and a curve for each action, each number of an action, or each way of swiping."""
    chosen, angles = steps["action"], steps["angle"]
    title, series = "Share of each action", {}
    if chosen.ndim == 2:
        title = "Mean of each number of the action"
        series = {f"number {i + 1}": column for i, column in enumerate(chosen.T)}
    elif np.isfinite(chosen).any():
        found, counts = np.unique(chosen[np.isfinite(chosen)], return_counts=True)
        if len(found) <= _MOST_ACTIONS or not np.isfinite(angles).any():
            for action in sorted(found[counts.argsort()[::-1][:_MOST_ACTIONS]]):
                series[f"{action:g}"] = np.where(np.isnan(chosen), chosen, chosen == action)
    if not series and np.isfinite(angles).any():
        with np.errstate(invalid="ignore"):
            title, way = "Share of swipes, by direction", (angles + 45) % 360 // 90
        series = {name: np.where(np.isnan(way), way, way == i) for i, name in enumerate(_WAYS)}
    rows = np.arange(steps.count)
    curves = {name: _binned(rows, values, minutes, _LEAST_ROWS) for name, values in series.items()}
    return title, {name: curve for name, curve in curves.items() if len(curve.values)}


def _timing(steps: Steps, summary: dict[str, Any]) -> dict[str, str]:
    timing = {}
    if summary["minutes"]:
        timing["Steps a second, resets included"] = f"{steps.count / summary['minutes'] / 60:,.2f}"
    order = np.lexsort((steps["step"], steps["episode"]))
    gaps_ms = 1000 * np.diff(steps["timestamp"][order])[np.diff(steps["episode"][order]) == 0]
    late_ms, age_ms = steps["late_ms"], steps["frame_age_ms"]
    for name, ms in (("Between steps", gaps_ms), ("Lateness", late_ms), ("Frame to touch", age_ms)):
        if len(known := ms[np.isfinite(ms)]):
            timing[name] = "{:,.1f} / {:,.1f} ms".format(*np.percentile(known, [50, 99]) + 0.0)
    if np.isfinite(late_ms).any():
        timing[f"Steps over {LATE_MS} ms late"] = f"{summary['late_steps'] / steps.count:.2%}"
    return timing


def _unread(steps: Steps) -> dict[str, float]:
    playing = steps.where("screen", PLAYING.__eq__)
    reads = [name for name in steps.columns if name.startswith("read_") and playing.any()]
    return {name[5:]: float(np.isnan(steps[name][playing]).mean()) for name in reads}


def _devices(steps: Steps, episodes: Episodes) -> dict[str, dict[str, Any]]:
    of_episode, results = steps.text("device", episodes.last_row), {}
    for name in sorted(steps.words.get("device", ())):
        mine = of_episode == name
        kept, interrupted = mine & judged(episodes.outcome), episodes.outcome[mine] == INTERRUPTED
        scores = steps["score"][episodes.last_row[kept]]
        counts = int(episodes.steps[mine].sum()), int(interrupted.sum())
        results[name] = _totals(episodes.outcome[kept], episodes.returns[kept], scores, *counts)
    return results

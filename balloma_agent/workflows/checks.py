"""What `play` must reach to end with status 0."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import RunSettings
from balloma_agent.loggers.junit import Check
from balloma_agent.report.comparison import TOO_FEW, WORSE, compare
from balloma_agent.report.figures import Figures, figures_of, named_apart
from balloma_agent.report.health import leak_sentence
from balloma_agent.rollout.driver import Logger
from balloma_agent.rollout.step import Step
from balloma_agent.runs.health_log import read_health
from balloma_agent.runs.stats import EpisodeStats, counted
from balloma_agent.workflows.report import show_comparison
from device_env.common.errors import InputError
from device_env.profiles.games import Game
from device_env.profiles.profile import SUCCESS

Results = dict[str, Check]  # by name


@dataclass(frozen=True)
class Checks:
    min_win_rate: float | None = None
    junit: Path | None = None
    out: Path | None = None  # a run folder to write
    min_score: float | None = None
    baseline: Path | None = None

    def __post_init__(self) -> None:
        if self.min_win_rate is not None and math.isnan(self.min_win_rate):
            raise InputError("--min-win-rate is not a number. Give one from 0 to 1.")
        if self.min_score is not None and not math.isfinite(self.min_score):
            raise InputError("--min-score is not a number. Give one, such as 100.")

    @property
    def need_evidence(self) -> bool:
        return bool(self.junit or self.out or self.baseline)


class Scorers(Logger):
    """Notes the devices on which anything was won or scored."""

    def __init__(self, game: Game | None) -> None:
        self._game, self._devices = game, set[str]()
        self._paid = game.profile.reward.numbers if game else {}
        self._possible = not game or bool(self._paid) or game.profile.can_be_won

    def found_nothing(self, device: str) -> bool:
        return self._possible and device not in self._devices

    def log_step(self, step: Step) -> None:
        terms = step.info.terms
        scored = any(terms.get(name, 0) > 0 for name in self._paid) if self._game else step.reward
        if scored or step.info.outcome == SUCCESS:
            self._devices.add(step.device)


def of_play(checks: Checks, stats: Mapping[str, EpisodeStats], scorers: Scorers | None) -> Results:
    """With `scorers` and no bar of the user's own, the bar is to score anything at all."""
    results: Results = {}
    for device, own in stats.items():
        score, none = own.summary()["mean_score"], f"{device} played no episode to its end."
        if (least := checks.min_win_rate) is not None:
            said = f"{device} won {own.win_rate:.1%}, and --min-win-rate asks for {least:.1%}."
            results[f"win rate on {device}"] = Check(said * (own.win_rate < least))
        if (least := checks.min_score) is not None:
            said = (
                f"{device} scored {score:,.6g} on average, and --min-score asks for {least:,.6g}."
            )
            results[f"score on {device}"] = Check(said * (score < least) if own.judged else none)
        no_bar = checks.min_win_rate is None and checks.min_score is None
        if scorers and no_bar and own.steps and scorers.found_nothing(device):
            results[f"score on {device}"] = Check(
                f"{device} scored nothing in {counted(own.episodes, 'episode')}. If that is to "
                "be expected, give --min-win-rate 0."
            )
    return results


def of_memory(run: Path, settings: RunSettings) -> Results:
    limit = settings.care.leak_mb_a_minute
    leaks = {device: leak_sentence(health, limit) for device, health in read_health(run).items()}
    allow = "To allow that, raise care.leak_mb_a_minute."
    return {
        f"memory on {device}": Check(f"{device}: {leak} {allow}")
        for device, leak in leaks.items()
        if leak
    }


def check_baseline(baseline: Figures, settings: RunSettings) -> None:
    if not (baseline.settings and baseline.settings.played):
        raise InputError(
            f"{baseline.name} is not a run of 'play'. Give --baseline a folder that 'play --out' "
            "wrote."
        )
    if baseline.subject != settings.subject:
        raise InputError(
            f"{baseline.name} is play of '{baseline.subject}'. Give --baseline a run of this game."
        )


def against(baseline: Figures, run: Path, terminal: Terminal) -> tuple[Results, list[object]]:
    """Also returns the comparison, for --json."""
    assert baseline.folder
    comparison = compare(*named_apart([baseline, figures_of(run)], [baseline.folder, run]))
    show_comparison(comparison, terminal)
    results: Results = {}
    for change in comparison.changes:
        _, before, after, _, interval, _ = change.cells().values()
        ground = "as a test of ranks confirms" if change.by_ranks else f"a change of {interval}"
        said = f"{change.title} went from {before} to {after} ({ground})."
        worse, unsure = change.verdict == WORSE, change.verdict == TOO_FEW
        check = Check(said * worse, f"There are {TOO_FEW}." * unsure)
        results[f"{change.title} against the baseline"] = check
    return results, [change.summary() for change in comparison.changes]

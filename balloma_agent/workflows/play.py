"""Plays what a run has learned."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agents.core import Actor, Task
from balloma_agent.common.signals import Stop
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.layers import gather
from balloma_agent.config.resolve import open_session, settle, task_of
from balloma_agent.config.settings import FIXED_BY_WEIGHTS, RunSettings
from balloma_agent.distributed.jobs import Comparison
from balloma_agent.distributed.shelf import Shelf, open_shelf
from balloma_agent.export.policy import OnnxPolicy
from balloma_agent.loggers.junit import JUnit
from balloma_agent.rollout.loop import Step
from balloma_agent.runs.folder import RunFolder
from balloma_agent.runs.policies import is_onnx, load_policy
from balloma_agent.runs.stats import EpisodeStats
from balloma_agent.web.live import LiveView
from balloma_agent.workflows.calibrate_in_browser import announce
from calibration.web.server import LocalServer
from device_env.common import schema
from device_env.common.errors import BallomaError, InputError
from device_env.env import INTERRUPTED
from device_env.profiles.profile import SUCCESS
from device_env.recovery.events import Event

_OF_THAT_DAY = {"device", "seed", "capture", "control", "accelerator", "record"}


def play_settings(
    trained: RunSettings, flags: Mapping[str, Any], assignments: Sequence[str]
) -> RunSettings:
    """A run with a curriculum is played as in its last lesson."""
    base = trained.model_dump(exclude=_OF_THAT_DAY)
    base["care"]["patience_s"] = None
    base["virtual"]["faults"] = ()
    if trained.curriculum:
        last = trained.curriculum.lessons[-1].model_dump(exclude={"until"}, exclude_none=True)
        level = last.pop("level", trained.virtual.level)
        base = schema.merged(base, last | {"virtual": {"level": level}})
    settings = gather(flags, None, assignments, base)
    for key in (*FIXED_BY_WEIGHTS, "learner"):
        if getattr(settings, key) != getattr(trained, key):
            raise InputError(f"'{key}' is fixed by the run's weights. Leave it out.")
    return settings


@dataclass(frozen=True)
class Checks:
    min_win_rate: float | None = None
    junit: Path | None = None


@dataclass(frozen=True)
class Request:
    """`port` is the live view's, if there is to be one."""

    place: Path
    flags: Mapping[str, Any]
    assignments: Sequence[str] = ()
    latest: bool = False
    port: int | None = None
    cluster: str | None = None


def play_run(request: Request, checks: Checks, terminal: Terminal) -> bool:
    """Returns whether Ctrl-C ended it. A check that fails is a `BallomaError`."""
    if checks.min_win_rate is not None and math.isnan(checks.min_win_rate):
        raise InputError("--min-win-rate is not a number. Give one from 0 to 1.")
    junit = JUnit(checks.junit) if checks.junit else None
    try:
        with ExitStack() as stack:
            play = _Play(request, junit, terminal, stack)
            device_stats, errors = play.on_shelf(play.shelf) if play.shelf else (play.alone(), {})
    except BallomaError as error:
        if junit:
            junit.give_up(str(error))
        raise
    finally:
        if junit:
            junit.write()
    if not play.stop.interrupted:
        _check(device_stats, errors, checks, junit)
    return play.stop.interrupted


class _Play:
    stop: Stop

    def __init__(
        self, request: Request, junit: JUnit | None, terminal: Terminal, stack: ExitStack
    ) -> None:
        self._request, self._junit, self._terminal, self._stack = request, junit, terminal, stack
        if is_onnx(request.place):
            policy = OnnxPolicy(request.place)
            trained, kept = policy.settings, policy.about.profile
        else:
            run = RunFolder.around(request.place)
            trained, kept = run.settings(), run.kept()
        kept = {key: kept[key] for key in ("actions", "observations") if key in kept}
        given = play_settings(trained, request.flags, request.assignments)
        self.shelf = stack.enter_context(open_shelf(given.device, request.cluster, terminal))
        self._settings, self._game = settle(given, terminal, kept, self.shelf)
        self._followers: list[JUnit | LiveView] = []
        if junit:
            junit.subject = self._game.name if self._game else str(self._settings.env)
            self._followers.append(junit)

    def alone(self) -> dict[str, EpisodeStats]:
        with open_session(self._settings, self._game, self._terminal) as session:
            actor, _ = self._begin(session.task, session.name, session.stats, session.stop)
            session.on_event = lambda event: self._hear(event, session.name)
            session.play_and_report(actor, self._add)
        return {"It": session.stats}

    def on_shelf(self, shelf: Shelf) -> tuple[dict[str, EpisodeStats], dict[str, str]]:
        """Each phone's tally, and what kept any from playing."""
        assert self._game
        comparison = Comparison(shelf, self._settings, self._game, self._terminal)
        task, names = task_of(self._settings, self._game), ", ".join(p.name for p in shelf.usable)
        actor, file = self._begin(task, names, comparison.stats, comparison.stop)
        comparison.on_event = self._hear
        comparison.play(file, actor, self._add)
        for device, message in comparison.errors.items():
            if self._junit:
                self._junit.give_up(message, device)
        return comparison.device_stats, comparison.errors

    def _begin(self, task: Task, name: str, stats: EpisodeStats, stop: Stop) -> tuple[Actor, Path]:
        request, self.stop = self._request, stop
        actor, file, steps = load_policy(request.place, task, self._settings, request.latest)
        self._terminal.say(f"Playing {file}, from step {steps:,}, on {name}.")
        if request.port is not None:
            self._followers.append(view := LiveView(self._settings, self._game, stats, stop))
            server = self._stack.enter_context(LocalServer(view.site, request.port))
            announce("The live view is on.", server.url, self._terminal)
        return actor, file

    def _hear(self, event: Event, device: str) -> None:
        self._terminal.warn(f"{device}: {event.message}")
        for follower in self._followers:
            follower.hear(event, device)

    def _add(self, step: Step) -> None:
        for follower in self._followers:
            follower.add(step)


def _check(
    device_stats: Mapping[str, EpisodeStats],
    errors: Mapping[str, str],
    checks: Checks,
    junit: JUnit | None,
) -> None:
    """An episode that a call or a cable broke off was not lost."""
    failed = [f"{name} could not play to the end. {message}" for name, message in errors.items()]
    for name, stats in device_stats.items():
        rate = stats.outcomes[SUCCESS] / max(stats.episodes - stats.outcomes[INTERRUPTED], 1)
        if rate < (least := checks.min_win_rate or 0):
            failed.append(f"{name} won {rate:.1%}, and --min-win-rate asks for {least:.1%}.")
    if junit and junit.failures:
        failed.append(f"The game failed in {junit.failures} episodes; see {checks.junit}.")
    if failed:
        raise BallomaError(" ".join(failed))

"""Plays what a run has learned."""

import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agents.core import Actor
from balloma_agent.browser import announce
from balloma_agent.checkpoints import load_weights
from balloma_agent.config import gather
from balloma_agent.export.policy import OnnxPolicy
from balloma_agent.junit import JUnit
from balloma_agent.loop import Step
from balloma_agent.opening import build_agent, open_session, settle
from balloma_agent.run_folder import RunFolder
from balloma_agent.session import Session
from balloma_agent.settings import FIXED_BY_WEIGHTS, RunSettings
from balloma_agent.signals import Stop
from balloma_agent.tally import Tally
from balloma_agent.terminal import Terminal
from balloma_agent.web.live import LiveView
from calibration.web.server import LocalServer
from device_env import files
from device_env.env import INTERRUPTED
from device_env.errors import BallomaError, InputError
from device_env.keeper import Event
from device_env.profile import SUCCESS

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
        base = files.merged(base, last | {"virtual": {"level": level}})
    settings = gather(flags, None, assignments, base)
    for key in (*FIXED_BY_WEIGHTS, "learner"):
        if getattr(settings, key) != getattr(trained, key):
            raise InputError(f"'{key}' is fixed by the run's weights. Leave it out.")
    return settings


@dataclass(frozen=True)
class Checks:
    """`port` is the live view's, if there is to be one."""

    min_win_rate: float | None = None
    junit: Path | None = None
    port: int | None = None


def play_run(
    place: Path,
    flags: Mapping[str, Any],
    assignments: Sequence[str],
    latest: bool,
    checks: Checks,
    terminal: Terminal,
) -> bool:
    """Returns whether Ctrl-C ended it. A check that fails is a `BallomaError`."""
    if checks.min_win_rate is not None and math.isnan(checks.min_win_rate):
        raise InputError("--min-win-rate is not a number. Give one from 0 to 1.")
    junit = JUnit(checks.junit) if checks.junit else None
    try:
        tally, stop = _play(place, flags, assignments, latest, checks.port, junit, terminal)
    except BallomaError as error:
        if junit:
            junit.give_up(str(error))
        raise
    finally:
        if junit:
            junit.write()
    if not stop.interrupted:
        _check(tally, checks, junit)
    return stop.interrupted


def _play(
    place: Path,
    flags: Mapping[str, Any],
    assignments: Sequence[str],
    latest: bool,
    port: int | None,
    junit: JUnit | None,
    terminal: Terminal,
) -> tuple[Tally, Stop]:
    policy = OnnxPolicy(place) if place.suffix.lower() == ".onnx" and not place.is_dir() else None
    run = RunFolder.around(place)
    trained, kept = (
        (policy.settings, policy.about.profile) if policy else (run.settings(), run.kept())
    )
    kept = {key: kept[key] for key in ("actions", "observations") if key in kept}
    settings, game = settle(play_settings(trained, flags, assignments), terminal, kept)
    if junit:
        junit.subject = game.name if game else str(settings.env)
    with open_session(settings, game, terminal) as session, ExitStack() as stack:
        if policy:
            actor: Actor = policy
            source, steps = place, policy.about.steps
        else:
            agent = build_agent(session.task, settings)
            source, steps = load_weights(agent, place, latest)
            actor = agent.actor(explore=False)
        terminal.say(f"Playing {source}, from step {steps:,}, on {session.name}.")
        followers: list[JUnit | LiveView] = [junit] if junit else []
        if port is not None:
            followers.append(view := LiveView(settings, game, session.tally, session.stop))
            server = stack.enter_context(LocalServer(view.site, port))
            announce("The live view is on.", server.url, terminal)
        _follow(session, actor, followers)
    return session.tally, session.stop


def _follow(session: Session, actor: Actor, followers: Sequence[JUnit | LiveView]) -> None:
    def hear(event: Event) -> None:
        session.terminal.warn(f"{session.name}: {event.message}")
        for follower in followers:
            follower.hear(event, session.name)

    def add(step: Step) -> None:
        for follower in followers:
            follower.add(step)

    session.on_event = hear
    session.play_and_report(actor, add)


def _check(tally: Tally, checks: Checks, junit: JUnit | None) -> None:
    """An episode that a call or a cable broke off was not lost."""
    failed, finished = [], tally.episodes - tally.outcomes[INTERRUPTED]
    win_rate = tally.outcomes[SUCCESS] / max(finished, 1)
    if win_rate < (checks.min_win_rate or 0):
        failed.append(
            f"It won {win_rate:.1%}, and --min-win-rate asks for {checks.min_win_rate:.1%}."
        )
    if junit and junit.failures:
        failed.append(f"The game failed in {junit.failures} episodes; see {checks.junit}.")
    if failed:
        raise BallomaError(" ".join(failed))

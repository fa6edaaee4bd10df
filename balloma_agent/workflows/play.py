"""Plays what a run has learned."""

import math
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from agents.core import Task
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.layers import Request
from balloma_agent.config.resolve import resolve, with_reward_function
from balloma_agent.config.stored import play_settings
from balloma_agent.distributed.jobs import FixedPolicy, shelf_runner
from balloma_agent.distributed.shelf import open_shelf
from balloma_agent.loggers.junit import JUnit
from balloma_agent.loggers.results import DeviceComparison
from balloma_agent.rollout.build import open_session, task_of
from balloma_agent.rollout.step import RunBudget
from balloma_agent.runs.policies import Loaded, is_onnx, load_policy, trained_with
from balloma_agent.runs.stats import EpisodeStats
from balloma_agent.web.live import LiveView
from balloma_agent.web.serving import serving
from balloma_agent.workflows.episodes import EpisodeDriver
from calibration.learn.blank import BLANK
from device_env.common import schema
from device_env.common.errors import BallomaError, InputError
from device_env.profiles.games import Game
from device_env.profiles.profile import SUCCESS, Profile
from device_env.step_info import INTERRUPTED


@dataclass(frozen=True)
class Checks:
    min_win_rate: float | None = None
    junit: Path | None = None
    out: Path | None = None  # a run folder to write


def play_run(
    place: Path, weights: bool | Loaded, request: Request, checks: Checks, terminal: Terminal
) -> EpisodeDriver:
    """`weights` says whether to load the latest, or has some that were loaded before. A check that
    fails is a `BallomaError`."""
    if checks.min_win_rate is not None and math.isnan(checks.min_win_rate):
        raise InputError("--min-win-rate is not a number. Give one from 0 to 1.")
    with ExitStack() as stack:
        junit = stack.enter_context(JUnit(checks.junit)) if checks.junit else None
        driver, device_stats, errors = _play(
            place, weights, request, junit, checks.out, terminal, stack
        )
    if driver.stop.interrupted:
        return driver
    failed = [f"{name} could not play to the end. {message}" for name, message in errors.items()]
    for name, stats in device_stats.items():
        # An episode that a call or a cable broke off was not lost.
        rate = stats.outcomes[SUCCESS] / max(stats.episodes - stats.outcomes[INTERRUPTED], 1)
        if rate < (least := checks.min_win_rate or 0):
            failed.append(f"{name} won {rate:.1%}, and --min-win-rate asks for {least:.1%}.")
    if junit and junit.failures:
        failed.append(f"The game failed in {junit.failures} episodes; see {checks.junit}.")
    if failed:
        raise BallomaError(" ".join(failed))
    return driver


def _play(
    place: Path,
    weights: bool | Loaded,
    request: Request,
    junit: JUnit | None,
    out: Path | None,
    terminal: Terminal,
    stack: ExitStack,
) -> tuple[EpisodeDriver, Mapping[str, EpisodeStats], Mapping[str, str]]:
    """Also returns each device's totals, and what kept any from playing."""
    trained, kept = trained_with(place)
    given = play_settings(trained, request)
    shelf = stack.enter_context(open_shelf(given, request.cluster, terminal))
    settings, game = resolve(given, terminal, kept, shelf)
    settings, game = with_reward_function(settings, game, request.reward_function, bool(shelf))
    if junit:
        junit.subject = game.name if game else str(settings.env)

    session = None if shelf else stack.enter_context(open_session(settings, game, terminal))
    task = session.task if session else task_of(settings, game)
    if isinstance(weights, bool):
        weights = load_policy(place, task, settings, weights)
    actor, file, steps = weights
    names = [one.name for one in (shelf.usable if shelf else [session]) if one]
    terminal.say(f"Playing {file}, from step {steps:,}, on {', '.join(names)}.")
    driver = EpisodeDriver(session, game, terminal, stack)
    if out:
        driver.keep_run(out, settings, str(file))
    driver.add(*[junit] if junit else ())
    if request.port is not None:
        driver.add(view := LiveView(settings, game, driver.stats, driver.stop))
        stack.enter_context(serving(view.site, request.port, "The live view is on.", terminal))
    if not (shelf and game):
        driver.play(actor)
        return driver, {"It": driver.stats}, {}

    models = {name: phone.model for name, phone in shelf.found.items()}
    unusable = {name: phone.fix for name, phone in shelf.found.items() if phone.fix}
    driver.add(comparison := DeviceComparison(models, unusable))
    with shelf_runner(shelf, settings, game, RunBudget(), terminal, file) as runner:
        driver.run(runner.steps(FixedPolicy(actor), driver.supervisor, driver.budget))
    driver.summarise(devices=comparison.show(terminal))
    for device, message in comparison.errors.items():
        if junit:
            junit.give_up(message, device)
    return driver, comparison.stats, comparison.errors


def open_policy(place: Path, latest: bool, env: str | None) -> tuple[Loaded, Task]:
    """Needs neither the game's profile nor a device. A task's module is not imported unasked."""
    trained, kept = trained_with(place)
    settings = play_settings(trained, Request({"seed": 0, "env": env}))
    game = None
    if not settings.env:
        profile = schema.validate(Profile, BLANK | kept, place)
        game = Game(str(settings.game), profile, ())
    task = task_of(settings, game)
    if is_onnx(place):
        return load_policy(place, task, settings), task
    import torch

    threads = torch.get_num_threads()
    with torch.random.fork_rng(devices=[]):  # the caller's seed and threads are their own
        loaded = load_policy(place, task, settings, latest)
    torch.set_num_threads(threads)
    return loaded, task

"""Plays what a run has learned."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from balloma_agent.checkpoints import load_weights
from balloma_agent.config import gather
from balloma_agent.opening import build_agent, open_session, settle
from balloma_agent.run_folder import RunFolder
from balloma_agent.settings import FIXED_BY_WEIGHTS, RunSettings
from balloma_agent.terminal import Terminal
from device_env import files
from device_env.errors import InputError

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


def play_run(
    place: Path,
    flags: Mapping[str, Any],
    assignments: Sequence[str],
    latest: bool,
    terminal: Terminal,
) -> bool:
    """Returns whether Ctrl-C ended it."""
    run = RunFolder.around(place)
    settings, game = settle(play_settings(run.settings(), flags, assignments), terminal, run.kept())
    with open_session(settings, game, terminal) as session:
        agent = build_agent(session.task, settings)
        checkpoint, steps = load_weights(agent, place, latest)
        terminal.say(f"Playing {checkpoint}, from step {steps:,}, on {session.name}.")
        session.play_and_report(agent.actor(explore=False))
    return session.stop.interrupted

"""Runs recorded play through the reader and the reward again."""

from contextlib import ExitStack
from pathlib import Path

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.layers import Request
from balloma_agent.config.resolve import resolve_game
from balloma_agent.rollout.actors import NoOpActor
from balloma_agent.rollout.game_session import GameSession
from balloma_agent.runs.folder import RUNS, RunFolder, free_folder
from balloma_agent.runs.step_log import StepLog
from balloma_agent.workflows.episodes import EpisodeDriver
from device_env.backends.replay.backend import replay_settings
from device_env.recording.footage import is_recording
from device_env.recording.storage import read_header


def replay(path: Path, request: Request, out: Path | None, terminal: Terminal) -> bool:
    """Returns whether Ctrl-C ended it."""
    base = replay_settings(path)
    header = read_header(path) if is_recording(path) else None
    if header and request.flags.get("game") in (None, header.game):
        base |= header.model_dump(include={"actions", "continuous"})
    given = request.settings(base).model_copy(update={"device": base["device"]})
    settings, game = resolve_game(given, terminal)
    with GameSession(settings, game, terminal) as session, ExitStack() as stack:
        driver = EpisodeDriver(session, game, terminal, stack)
        if out:
            folder = free_folder(out, RUNS, game.name)
            RunFolder(folder).write_settings(settings, game.profile)
            driver.add(StepLog(folder, game.profile))
        driver.play(NoOpActor())
    return driver.stop.interrupted

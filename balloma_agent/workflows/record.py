"""Records play: a person's, on the device or in the browser, or the script's, or random play."""

from contextlib import ExitStack
from pathlib import Path

from agents.core import Actor
from balloma_agent.common.terminal import Terminal
from balloma_agent.config.layers import Request
from balloma_agent.config.resolve import resolve_game
from balloma_agent.rollout.actors import NoOpActor, ScriptedActor
from balloma_agent.rollout.build import build_agent
from balloma_agent.rollout.driver import Logger
from balloma_agent.rollout.game_session import GameSession
from balloma_agent.rollout.step import Step
from balloma_agent.runs.folder import free_folder
from balloma_agent.web.input import BrowserInput
from balloma_agent.web.serving import serving
from balloma_agent.workflows.episodes import EpisodeDriver
from device_env.backends.registry import backend_of
from device_env.common.errors import DeviceError, InputError

_SCRIPTED_EPISODES = 5


def record(request: Request, out: Path | None, who: str | None, terminal: Terminal) -> bool:
    """If the request has a port, a person plays in the browser. Returns whether Ctrl-C ended it."""
    if who not in (None, "none", "script", "random"):
        raise InputError(
            f"'{who}' cannot play a recording. Give --agent none, script or random, or use "
            "'train --record'."
        )
    if (port := request.port) is not None and who not in (None, "none"):
        raise InputError("With --web it is you who plays. Leave out --agent.")
    settings, game = resolve_game(request.settings(), terminal)
    able = backend_of(settings).capabilities
    if port is not None and able.needs_focus:
        raise InputError(
            "A window takes no input while the browser has the focus. Leave out --web."
        )
    if port is None and able.scripted:
        settings, who = settings.or_limited(episodes=_SCRIPTED_EPISODES), who or "script"
    folder = free_folder(out, "recordings", game.name)
    with GameSession(settings, game, terminal) as session, ExitStack() as stack:
        session.record_to(folder)
        driver = EpisodeDriver(session, game, terminal, stack)
        actor: Actor = ScriptedActor(session.env) if who == "script" else NoOpActor()
        you = "" if who in ("script", "random") else " The game is restarted for you."
        terminal.say(f"Recording {session.name} to {folder}.{you} Ctrl-C saves and stops.")
        if port is not None:
            actor = person = BrowserInput(session.env, driver.stop)
            driver.add(person)
            stack.enter_context(serving(person.site, port, "Press Start on the page.", terminal))
            while not person.started.wait(0.2):
                pass  # a wait without an end would not notice Ctrl-C on Windows
        elif you:
            try:
                driver.add(_TouchRecorder(session, terminal))
            except DeviceError as error:
                terminal.warn(f"{error} Only frames are saved, which no agent can learn from.")
        elif who == "random":
            actor = build_agent(session.task, settings).actor(explore=True)
        driver.play(actor)
    return driver.stop.interrupted


class _TouchRecorder(Logger):
    def __init__(self, session: GameSession, terminal: Terminal) -> None:
        if session.device.touchscreen is None:
            raise DeviceError(f"Touches on {session.name} cannot be read.")
        self._touchscreen, self._env = session.device.touchscreen(), session.env
        self._terminal, self._touched = terminal, False

    def log_step(self, step: Step) -> None:
        assert self._env.recorder
        touches = self._touchscreen.touches(self._env.snapshot.viewport)
        self._env.recorder.add_touches(touches)
        self._touched |= bool(touches)
        if step.last and not self._touched:
            self._terminal.warn("No touch has been read yet. If you did play, use 'record --web'.")

    def close(self) -> None:
        self._touchscreen.close()

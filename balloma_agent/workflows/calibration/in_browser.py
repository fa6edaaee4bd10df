"""Opens the calibration page, and keeps it served until the user is done."""

import hashlib
import os
from contextlib import AbstractContextManager, ExitStack, closing

import platformdirs

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import RunSettings
from balloma_agent.web.serving import serving
from balloma_agent.workflows.calibration.fit import show_report, train_command
from calibration.learn.blank import BLANK
from calibration.web.frame_cursor import FrameCursor
from calibration.web.session import CalibrationSession
from device_env.backends.choice import choose_device
from device_env.common.errors import InputError
from device_env.common.locks import locked
from device_env.make import open_navigator
from device_env.profiles.games import DEFAULT_GAME, Game, load_or_start


def edit_in_browser(given: RunSettings, port: int, terminal: Terminal, launch: bool) -> None:
    backend, notice = choose_device(given)
    if notice:
        terminal.say(notice)
    game = load_or_start(given.game or backend.default_game() or DEFAULT_GAME, BLANK)
    settings = given.model_copy(update={"device": backend.name, "rate": game.profile.rate_hz})
    cursor = FrameCursor(backend.footage) if backend.footage else None
    with _claimed(game), ExitStack() as opened:
        navigator = open_navigator(settings, game, fitted=not game.is_new, seed=settings.seed)
        opened.enter_context(closing(navigator.device))
        if game.is_new:
            navigator.adopt(game.draft(backend.new_profile()))
        session = CalibrationSession(navigator, cursor, game)
        what = f"Calibrating '{game.name}' on {backend.name}."
        with serving(session.site, port, what, terminal, launch):
            try:
                session.run()
            except BaseException:
                _keep_unsaved(session, terminal)
                raise
    show_report(session.report(), terminal)
    command = train_command(game.reference, None if cursor else given.device)
    terminal.say(f"Saved in {game.local.parent}. Next: {command}")


def _claimed(game: Game) -> AbstractContextManager[None]:
    """The lock lies apart from the profile, which has no folder until it is saved."""
    name = hashlib.sha256(os.fsencode(game.local)).hexdigest()[:16]
    busy = (
        f"Another page is calibrating '{game.name}'. Go on in that one, or finish it first, or "
        "give --game another name."
    )
    return locked(platformdirs.user_cache_path("balloma-agent") / "pages" / f"{name}.lock", busy)


def _keep_unsaved(session: CalibrationSession, terminal: Terminal) -> None:
    try:
        if session.unsaved:
            terminal.say(session.save())
            for obstacle in session.obstacles:
                terminal.warn(obstacle)
    except (InputError, OSError) as error:
        terminal.warn(f"Nothing was saved. {error}")

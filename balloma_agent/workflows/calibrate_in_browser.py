"""Opens the calibration page, and keeps it served until the user is done."""

import sys
import threading
import webbrowser
from contextlib import closing

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import RunSettings
from balloma_agent.workflows.calibrate import show_report, train_command
from calibration.learn.blank import BLANK
from calibration.web.frame_cursor import FrameCursor
from calibration.web.server import LocalServer
from calibration.web.session import CalibrationSession
from device_env.backends import connect
from device_env.backends.desktop.windows import is_desktop
from device_env.backends.replay.device import REPLAY
from device_env.common.errors import InputError
from device_env.make import open_navigator
from device_env.profiles.games import load_or_start


def edit_in_browser(given: RunSettings, port: int, terminal: Terminal, launch: bool) -> None:
    choice = connect.choose_device(given.device)
    if choice.notice:
        terminal.say(choice.notice)
    game = load_or_start(given.game or connect.default_game(choice.name), BLANK)
    settings = given.model_copy(update={"device": choice.name, "rate": game.profile.rate_hz})
    cursor = (
        FrameCursor(connect.replay_path(choice.name)) if choice.name.startswith(REPLAY) else None
    )
    navigator = open_navigator(settings, game, fitted=not game.is_new, seed=settings.seed)
    with closing(navigator.device):
        if game.is_new:
            title = choice.name.partition(":")[2] if is_desktop(choice.name) else ""
            window = title if title and not title[0].isdigit() else None
            navigator.adopt(game.draft({"window": window}))
        session = CalibrationSession(navigator, cursor)
        with LocalServer(session.site, port) as server:
            announce(f"Calibrating '{game.name}' on {choice.name}.", server.url, terminal, launch)
            try:
                session.run()
            except KeyboardInterrupt:
                _keep_unsaved(session, terminal)
                raise
    show_report(session.report(), terminal)
    command = train_command(game.reference, None if cursor else given.device)
    terminal.say(f"Saved in {game.local.parent}. Next: {command}")


def announce(what: str, url: str, terminal: Terminal, launch: bool = True) -> None:
    terminal.say(f"{what} Open {url}")
    if launch and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _keep_unsaved(session: CalibrationSession, terminal: Terminal) -> None:
    try:
        if session.unsaved:
            terminal.say(session.save())
    except InputError as error:
        terminal.warn(f"Nothing was saved. {error}")

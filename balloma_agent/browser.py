"""Opens the calibration page, and keeps it served until the user is done."""

import sys
import threading
import webbrowser
from contextlib import closing

from balloma_agent.fitting import show_report, train_command
from balloma_agent.settings import RunSettings
from balloma_agent.terminal import Terminal
from calibration.blank import BLANK
from calibration.web.reel import Reel
from calibration.web.server import LocalServer
from calibration.web.studio import Studio
from device_env import connect
from device_env.desktop import is_desktop
from device_env.errors import InputError
from device_env.games import load_or_start
from device_env.make import open_player
from device_env.replay_device import REPLAY


def edit_in_browser(given: RunSettings, port: int, terminal: Terminal, launch: bool) -> None:
    choice = connect.choose_device(given.device)
    if choice.notice:
        terminal.say(choice.notice)
    game = load_or_start(given.game or connect.default_game(choice.name), BLANK)
    settings = given.model_copy(update={"device": choice.name, "rate": game.profile.rate_hz})
    reel = Reel(connect.replay_path(choice.name)) if choice.name.startswith(REPLAY) else None
    player = open_player(settings, game, fitted=not game.is_new, seed=settings.seed)
    with closing(player.device):
        if game.is_new:
            title = choice.name.partition(":")[2] if is_desktop(choice.name) else ""
            window = title if title and not title[0].isdigit() else None
            player.adopt(game.draft({"window": window}))
        studio = Studio(player, reel)
        with LocalServer(studio.site, port) as server:
            announce(f"Calibrating '{game.name}' on {choice.name}.", server.url, terminal, launch)
            try:
                studio.run()
            except KeyboardInterrupt:
                _keep_unsaved(studio, terminal)
                raise
    show_report(studio.report(), terminal)
    command = train_command(game.reference, None if reel else given.device)
    terminal.say(f"Saved in {game.local.parent}. Next: {command}")


def announce(what: str, url: str, terminal: Terminal, launch: bool = True) -> None:
    terminal.say(f"{what} Open {url}")
    if launch and sys.stdout.isatty():
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _keep_unsaved(studio: Studio, terminal: Terminal) -> None:
    try:
        if studio.unsaved:
            terminal.say(studio.save())
    except InputError as error:
        terminal.warn(f"Nothing was saved. {error}")

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from balloma_agent.commands import options
from balloma_agent.terminal import Terminal
from device_env.errors import DeviceError, InputError


def calibrate(
    device: options.Device = None,
    game: options.Game = None,
    capture: options.Capture = None,
    control: options.Control = None,
    download_scrcpy: Annotated[
        bool, Option("--download-scrcpy", help="Download scrcpy's server without asking.")
    ] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Never prompt.")] = False,
    original: Annotated[
        Path | None,
        Option(
            "--import",
            metavar="FILE",
            help="Take the original program's config.json and images. Needs no phone.",
        ),
    ] = None,
) -> None:
    """Fit a game's profile to the connected phone."""
    from balloma_agent.session import settle
    from balloma_agent.settings import gather
    from balloma_agent.terminal_guide import TerminalGuide
    from calibration.gaps import gaps
    from calibration.original import import_original
    from calibration.phone import calibrate_phone
    from device_env.games import load_game
    from device_env.make import open_player
    from device_env.replay_device import REPLAY
    from device_env.scrcpy_file import RELEASE_URL, download_server, find_server
    from device_env.virtual_device import VIRTUAL
    from device_env.vision.reader import Reader

    terminal = Terminal()
    if original:
        game = game or "balloma"
        imported = import_original(load_game(game), original)
        terminal.say(f"Imported {original} into {imported.local}.")
        if device is None:
            for gap in gaps(imported, Reader(imported)):
                terminal.warn(gap)
            return
    if device and device.startswith(REPLAY):
        raise InputError("A recording cannot be calibrated. Give --device a phone's serial.")

    flags = {"device": device, "game": game, "capture": capture, "control": control}
    settings, profile = settle(gather(flags), terminal)
    on_a_phone = settings.device != VIRTUAL
    guide = TerminalGuide(terminal, interactive=not yes and on_a_phone and sys.stdin is not None)
    offer = f"scrcpy makes a phone several times faster. Download its server from {RELEASE_URL}?"
    if download_scrcpy or (guide.interactive and find_server() is None and guide.agrees(offer)):
        try:
            terminal.say(f"Saved scrcpy's server as {download_server()}.")
        except DeviceError as error:
            terminal.warn(str(error))
    player = open_player(settings, profile, fitted=False)
    terminal.say(f"Calibrating '{profile.name}' on {player.device.name}.")
    try:
        result = calibrate_phone(player, guide, capture, control)
    finally:
        player.device.close()
    for warning in result.warnings:
        terminal.warn(warning)
    terminal.say(
        f"Saved {result.fit_file}.\nCheck the boxes and tap points in {result.picture_file}."
    )
    if not result.fit.touch_confirmed:
        raise DeviceError(
            f"The game on {player.device.name} reacted to no touch. Check the tap points in that "
            'picture, and turn on "USB debugging (Security settings)" if Developer options has it.'
        )
    terminal.say("Next: balloma-agent train --seconds 45")

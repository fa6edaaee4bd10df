import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal
from device_env.common.errors import DeviceError, InputError

if TYPE_CHECKING:
    from balloma_agent.config.settings import RunSettings


def calibrate(
    device: options.Devices = None,
    cluster: options.Cluster = None,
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
    examples: Annotated[
        Path | None,
        Option(metavar="FILE", help="Learn from a CSV of labelled screenshots. Needs no phone."),
    ] = None,
    web: Annotated[bool, Option("--web", help="Make or change a profile in the browser.")] = False,
    port: options.Port = 0,
    config: options.Config = None,
    assignments: options.Set = None,
) -> None:
    """Fit a game's profile to the connected phone, or make a profile for a new game."""
    from balloma_agent.config.layers import gather

    terminal, on_device = Terminal(), bool(device or cluster or web)
    if original:
        game = _import(original, game or "balloma", terminal, last=not (on_device or examples))
    if examples:
        _learn(examples, game, terminal)
    if (original or examples) and not on_device:
        return
    flags = {"device": device or None, "game": game, "capture": capture, "control": control}
    given = gather(flags, config, assignments or ())
    if web:
        from balloma_agent.workflows.calibrate_in_browser import edit_in_browser

        if cluster:
            raise InputError("The page is for one phone of this computer. Leave out --cluster.")
        return edit_in_browser(given, port, terminal, launch=not yes)
    _fit(given, cluster, yes, download_scrcpy, terminal)


def _fit(
    given: "RunSettings", cluster: str | None, yes: bool, download_scrcpy: bool, terminal: Terminal
) -> None:
    from balloma_agent.config.resolve import settle_game
    from balloma_agent.distributed.shelf import open_shelf
    from balloma_agent.workflows import calibrate as fitting
    from balloma_agent.workflows.calibrate_shelf import calibrate_shelf
    from balloma_agent.workflows.prompter import TerminalPrompter
    from device_env.backends.android.scrcpy_file import RELEASE_URL, download_server, find_server
    from device_env.backends.connect import is_virtual
    from device_env.backends.desktop.windows import is_desktop
    from device_env.backends.replay.device import REPLAY

    if str(given.device).startswith(REPLAY):
        raise InputError("A recording is calibrated in the browser. Add --web.")
    with open_shelf(given.device, cluster, terminal) as shelf:
        settings, game = settle_game(given, terminal, shelf=shelf)
        interactive = not (yes or cluster or is_virtual(settings.device)) and sys.stdin is not None
        prompter = TerminalPrompter(terminal, interactive)
        offer = (
            f"scrcpy makes a phone several times faster. Download its server from {RELEASE_URL}?"
        )
        lacking = interactive and not is_desktop(str(settings.device)) and find_server() is None
        if download_scrcpy or (lacking and prompter.agrees(offer)):
            try:
                terminal.say(f"Saved scrcpy's server as {download_server()}.")
            except DeviceError as error:
                terminal.warn(str(error))
        if shelf:
            calibrate_shelf(shelf, settings, game, prompter, terminal)
        else:
            fitting.fit_device(settings, game, prompter, terminal)
    terminal.say(f"Next: {fitting.train_command(given.game, given.device, cluster)}")


def _import(original: Path, game: str, terminal: Terminal, last: bool) -> str:
    from calibration.check.gaps import gaps
    from calibration.sources.original import import_original
    from device_env.profiles.games import load_game
    from device_env.vision.reader import Reader

    imported = import_original(load_game(game), original)
    terminal.say(f"Imported {original} into {imported.local}.")
    for gap in gaps(imported, Reader(imported)) if last else ():
        terminal.warn(gap)
    return game


def _learn(examples: Path, game: str | None, terminal: Terminal) -> None:
    from balloma_agent.workflows.calibrate import show_report, train_command
    from calibration.sources.examples import learn_from_examples

    if not game:
        raise InputError("--examples needs --game NAME, the profile to make or add to.")
    learned, report = learn_from_examples(game, examples, terminal.say)
    show_report(report, terminal)
    terminal.say(f"Saved in {learned.local.parent}. Next: {train_command(game, None)}")

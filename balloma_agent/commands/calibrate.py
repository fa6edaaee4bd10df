from pathlib import Path
from typing import Annotated

from typer import Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal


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
    from balloma_agent.config.layers import Request
    from balloma_agent.workflows.calibration.calibrate import calibrate, learn_from_files

    if rest := learn_from_files(Request.of(locals()), original, examples, Terminal()):
        calibrate(rest, yes, download_scrcpy, Terminal())

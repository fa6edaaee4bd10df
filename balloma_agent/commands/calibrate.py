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
    observe: Annotated[
        bool, Option("--observe", help="Make a profile by watching you play, or from replay:PATH.")
    ] = False,
    explore: Annotated[
        bool, Option("--explore", help="Make a profile by playing at random. Needs --actions.")
    ] = False,
    actions: Annotated[
        str | None,
        Option(metavar="KIND", help="The game's control: tap, hold, slide, swipe, keys and so on."),
    ] = None,
    allow_random_touches: Annotated[
        bool, Option("--allow-random-touches", help="Consent to --explore on a phone or a desktop.")
    ] = False,
    minutes: options.Minutes = None,
    rate: options.Rate = None,
    seed: options.Seed = None,
) -> None:
    """Fit a game's profile to the connected phone, or make a profile for a new game."""
    from balloma_agent.config.layers import Request
    from balloma_agent.workflows.calibration.calibrate import calibrate, learn_from_files
    from device_env.common.errors import InputError

    request = Request.of(locals())
    if observe or explore:
        from balloma_agent.workflows.calibration.automatic import Mode, set_up

        if (observe and explore) or original or examples:
            raise InputError("Give just one of --observe, --explore, --import and --examples.")
        set_up(request, Mode(explore, yes, allow_random_touches), Terminal())
    elif actions or minutes or allow_random_touches:
        raise InputError(
            "--actions, --minutes and --allow-random-touches are for making a profile from play. "
            "Add --observe or --explore."
        )
    elif rest := learn_from_files(request, original, examples, Terminal()):
        calibrate(rest, yes, download_scrcpy, Terminal())

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal


def replay(
    recording: Annotated[
        Path,
        Argument(metavar="RECORDING", help="A recording, a video file or a folder of screenshots."),
    ],
    game: options.GameOfRecording = None,
    rate: Annotated[
        float | None,
        Option(
            metavar="HZ",
            help="Steps a second of a video or of screenshots. Default: the profile's.",
        ),
    ] = None,
    reward: options.Reward = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write a steps.csv in this folder.")
    ] = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Run recorded play through the reader and the reward again."""
    from balloma_agent.config.layers import Request
    from balloma_agent.workflows.replay import replay

    options.finish(replay(recording, Request.of(locals()), out, Terminal(as_json)))

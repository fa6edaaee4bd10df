from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal


def read(
    paths: Annotated[
        list[Path], Argument(metavar="FILE...", help="Pictures, videos, recordings or folders.")
    ],
    game: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A profile's name or folder. Default: a recording's own, else balloma.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Say what the reader sees in pictures, videos or recordings."""
    from balloma_agent.workflows.read import read

    read(paths, game, Terminal(as_json))

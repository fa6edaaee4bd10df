from pathlib import Path
from typing import Annotated

from typer import Argument

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal


def read(
    paths: Annotated[
        list[Path], Argument(metavar="FILE...", help="Pictures, videos, recordings or folders.")
    ],
    game: options.GameOfRecording = None,
    as_json: options.Json = False,
) -> None:
    """Say what the reader sees in pictures, videos or recordings."""
    from balloma_agent.workflows.read import read

    read(paths, game, Terminal(as_json))

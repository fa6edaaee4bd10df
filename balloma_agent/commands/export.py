from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal


def export(
    run: Annotated[
        Path, Argument(metavar="RUN", help="A run folder; or a checkpoint, a log or a recording.")
    ],
    kind: Annotated[
        str | None,
        Option(
            "--format",
            metavar="NAME",
            help="onnx (the policy), xlsx, minari, mp4 or gif. Default: by --out, else onnx.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="PATH", help="Where to write it. Default: in the run.")
    ] = None,
    episode: Annotated[
        str | None,
        Option(metavar="N", help="For a video: a number, best (the default) or last-fail."),
    ] = None,
    latest: options.Latest = False,
    game: options.GameOfRun = None,
    env: options.Env = None,
    mongo: options.Mongo = None,
) -> None:
    """Write a run's policy, tables, recordings or an episode for other tools."""
    from balloma_agent.export.dispatch import ExportRequest, run_export

    run_export(ExportRequest(run, kind, out, episode, latest, game, env, mongo), Terminal())

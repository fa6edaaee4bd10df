from pathlib import Path
from typing import Annotated

from typer import Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal


def record(
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The recording's folder. Default: recordings/<name>."),
    ] = None,
    agent: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Who plays: none (you do; the default on a phone), script (the default on the "
            "virtual phone) or random.",
        ),
    ] = None,
    web: Annotated[bool, Option("--web", help="Play with mouse and keys in the browser.")] = False,
    port: options.Port = 0,
    device: options.Device = None,
    capture: options.Capture = None,
    control: options.Control = None,
    game: options.Game = None,
    seconds: options.Seconds = None,
    rate: options.Rate = None,
    seed: options.Seed = None,
    episodes: options.Episodes = None,
    steps: options.Steps = None,
    minutes: options.Minutes = None,
    actions: options.Actions = None,
    level: options.Level = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Save play as a recording: frames, times and actions."""
    from balloma_agent.config.layers import Request
    from balloma_agent.workflows.record import record

    request = Request.of(locals() | {"agent": "random"})
    options.finish(record(request, out, agent, Terminal(as_json)))

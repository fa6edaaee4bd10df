from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal
from device_env.common.errors import InputError


def report(
    places: Annotated[
        list[Path], Argument(metavar="RUN_OR_LOG...", help="Run folders, or logs of steps.")
    ],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="The page. Default: report.html, in the run if there is one."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write one HTML page on a run or several, finished or not."""
    from balloma_agent.report.figures import figures_of, named_apart, totals
    from balloma_agent.report.page import render
    from device_env.common.files import write_atomically

    if out and (out.suffix.lower() not in (".html", ".htm") or out.is_dir()):
        raise InputError(f"{out} is not the name of a page. Give --out one, like report.html.")
    terminal, runs = Terminal(as_json), named_apart([*map(figures_of, places)], places)
    out = out or (runs[0].folder if len(runs) == 1 and runs[0].folder else Path()) / "report.html"
    write_atomically(out, render(runs).encode(errors="replace"))
    wins = ", {wins:,} wins ({win_rate:.1%})" * any(run.has_wins for run in runs)
    line = "{episodes:,} episodes, {steps:,} steps" + wins + "; mean return {mean_return:.2f}."
    for place, run in zip(places, runs, strict=True):
        for note in run.notes:
            terminal.warn(f"{place}: {note}")
        about = {"run": str(place)} | run.summary | {"devices": run.devices}
        terminal.result(f"{place}: {line.format(**run.summary)}", about)
    if len(runs) > 1:
        terminal.result(f"In all: {line.format(**totals(runs))}", totals(runs))
    terminal.say(f"Wrote {out}.")

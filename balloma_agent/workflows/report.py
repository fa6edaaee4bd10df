"""Writes the report's page, and prints each run's totals."""

from collections.abc import Sequence
from pathlib import Path

from balloma_agent.common.terminal import Terminal
from balloma_agent.report.figures import figures_of, named_apart, totals
from balloma_agent.report.page import render
from device_env.common.errors import InputError
from device_env.common.files import write_atomically


def report(places: Sequence[Path], out: Path | None, terminal: Terminal) -> None:
    if out and (out.suffix.lower() not in (".html", ".htm") or out.is_dir()):
        raise InputError(f"{out} is not the name of a page. Give --out one, like report.html.")
    runs = named_apart([*map(figures_of, places)], places)
    out = out or (runs[0].folder if len(runs) == 1 and runs[0].folder else Path()) / "report.html"
    write_atomically(out, render(runs).encode(errors="replace"))
    wins = ", {wins:,} wins ({win_rate:.1%})" * any(run.has_wins for run in runs)
    line = "{episodes:,} episodes, {steps:,} steps" + wins + "; mean return {mean_return:.2f}."
    for place, run in zip(places, runs, strict=True):
        for note in run.notes:
            terminal.warn(f"{place}: {note}")
        about = {"run": str(place)} | run.summary | {"devices": run.devices}
        score = " The mean score was {mean_score:,.2f}." * run.by_score
        terminal.result(f"{place}: {(line + score).format(**run.summary)}", about)
    if len(runs) > 1:
        terminal.result(f"In all: {line.format(**totals(runs))}", totals(runs))
    terminal.say(f"Wrote {out}.")

"""The report's page: one file, with no script and nothing to fetch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import yaml

from balloma_agent.config.action_names import action_names
from balloma_agent.config.settings import LIMITS
from balloma_agent.loggers import clips
from balloma_agent.report import evidence
from balloma_agent.report.comparison import Comparison
from balloma_agent.report.figures import Curve, Figures, totals
from balloma_agent.report.media import ClipBudget
from balloma_agent.web import CHARTS_CSS
from balloma_agent.web.charts import COLOURS, Line, chart
from calibration.web.server import PAGE_CSS
from device_env.profiles.games import Game

_AXES = {"steps": "steps", "minutes": "minutes of play"}
_MOST_CLIP_BYTES = 12_000_000  # for the whole page, shared among its runs
_SPREAD = 30  # between the largest and the smallest loss, past which the scale is logarithmic
_CLIPS = {clips.BEST: "The best episode", clips.LAST_FAIL: "The last fail"}


def render(runs: Sequence[Figures], comparison: Comparison | None, out: Path) -> str:
    """`out` is where the page will lie."""
    here = Path(__file__).parent
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(here), autoescape=True)
    groups = _groups(runs)
    charts = {
        title: {axis: _chart(title, groups, axis) for axis in _AXES}
        for title in dict.fromkeys(title for run in runs for title in run.curves)
    }
    return pages.get_template("report.html").render(
        style="".join(p.read_text("utf-8") for p in (PAGE_CSS, CHARTS_CSS, here / "report.css")),
        runs=runs,
        comparison=comparison,
        totals=totals(runs),
        scored=any(run.scored for run in runs),
        won=any(run.has_wins for run in runs),
        groups=[(group, number % COLOURS) for number, group in enumerate(groups)],
        charts={title: drawn for title, drawn in charts.items() if drawn["steps"]},
        details=[_details(run, out, ClipBudget(_MOST_CLIP_BYTES / len(runs))) for run in runs],
    )


def _groups(runs: Sequence[Figures]) -> list[list[Figures]]:
    """Trainings whose settings differ only in the seed, the phone and the length. Two runs of
    `play` may be of two builds, so each stays by itself."""
    groups: list[tuple[object, list[Figures]]] = []
    for number, run in enumerate(runs):
        key: object = number
        if run.settings and not run.settings.played:  # as values, to which 10 is 10.0
            key = run.settings.model_dump(mode="json", exclude={"seed", "device", *LIMITS})
        if (group := next((group for known, group in groups if known == key), None)) is None:
            groups.append((key, group := []))
        group.append(run)
    return [group for _, group in groups]


def _chart(title: str, groups: Sequence[Sequence[Figures]], axis: str) -> str:
    lines = []
    for colour, group in enumerate(groups):
        curves = [run.curves[title] for run in group if title in run.curves]
        if curves := [curve for curve in curves if len(curve.values)]:
            lines.append(_line(curves, axis, colour))
    wide = title == "Loss" and _is_wide(lines)
    return chart(title, lines, _AXES[axis], shares=title == "Win rate", logarithmic=wide)


def _is_wide(lines: Sequence[Line]) -> bool:
    """Whether the largest value would flatten most of some line."""
    sizes = [np.abs(line.y[np.isfinite(line.y)]) for line in lines]
    if not (sizes := [size for size in sizes if size.any()]):
        return False
    return bool(max(size.max() for size in sizes) > _SPREAD * min(map(np.median, sizes)))


def _line(curves: Sequence[Curve], axis: str, colour: int) -> Line:
    """Of several seeds: their mean, in a band from the lowest to the highest that got so far."""
    xs = [getattr(curve, axis) for curve in curves]
    if len(curves) == 1:
        return Line(xs[0], curves[0].values, colour=colour)
    grid = np.linspace(min(x[0] for x in xs), max(x[-1] for x in xs), 80)
    each = [np.interp(grid, x, c.values, right=np.nan) for x, c in zip(xs, curves, strict=True)]
    return Line(grid, np.nanmean(each, 0), (np.nanmin(each, 0), np.nanmax(each, 0)), colour)


def _details(run: Figures, out: Path, budget: ClipBudget) -> dict[str, Any]:
    title, curves = run.actions
    actions = {}
    for axis, name in _AXES.items():
        lines = [Line(getattr(c, axis), c.values, colour=i) for i, c in enumerate(curves.values())]
        actions[axis] = chart(title, lines, name, shares=title.startswith("Share"))
    settings = run.settings and run.settings.model_dump(mode="json", exclude_none=True)
    return {
        "run": run,
        "actions": actions,
        "action_names": _action_names(run),
        "faults": evidence.fault_cards(run, out, budget),
        "health": evidence.health_charts(run),
        "places": evidence.place_cards(run),
        "clips": _clips(run, budget),
        "settings": settings and yaml.safe_dump(settings, sort_keys=False, allow_unicode=True),
    }


def _action_names(run: Figures) -> list[str]:
    """As the run's own profile has them, if it has one."""
    keys, profile = list(run.actions[1]), run.profile
    if not (run.settings and profile and run.settings.actions in profile.actions):
        return keys
    names = action_names(run.settings, Game(run.name, profile, ()))
    known = {
        f"number {i + 1}" if run.settings.continuous else f"{i}": n for i, n in enumerate(names)
    }
    return [known.get(key, key) for key in keys]


def _clips(run: Figures, budget: ClipBudget) -> dict[str, dict[str, str]]:
    """Each one's sources, by title. One that is too large has none."""
    if not run.folder:
        return {}
    paths = {title: run.folder / clips.FOLDER / f"{name}.mp4" for name, title in _CLIPS.items()}
    return {title: budget.sources(path) for title, path in paths.items() if path.is_file()}

"""The report's page: one file, with no script and nothing to fetch."""

import base64
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import yaml

from balloma_agent.config.action_names import action_names
from balloma_agent.config.settings import LIMITS
from balloma_agent.loggers import clips
from balloma_agent.report.figures import Curve, Figures
from balloma_agent.runs.event_log import read_events
from balloma_agent.runs.folder import RunFolder
from balloma_agent.web import CHARTS_CSS
from balloma_agent.web.charts import COLOURS, Line, chart
from calibration.web.server import PAGE_CSS
from device_env.common import files
from device_env.common.errors import InputError
from device_env.common.pictures import jpeg, read_picture
from device_env.common.pixels import zoomed
from device_env.profiles.games import Game
from device_env.recovery.events import RESUMED

_AXES = {"steps": "steps", "minutes": "minutes of play"}
# For the whole page, shared among its runs, so that it stays small.
_MOST_EVENTS, _MOST_CLIP_BYTES = 60, 5_000_000
_CLIPS = {clips.BEST: "The best episode", clips.LAST_FAIL: "The last fail"}


def render(runs: Sequence[Figures]) -> str:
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
        scored=any(run.by_score for run in runs),
        groups=[(group, number % COLOURS) for number, group in enumerate(groups)],
        charts={title: drawn for title, drawn in charts.items() if drawn["steps"]},
        details=[_details(run, len(runs)) for run in runs],
    )


def _groups(runs: Sequence[Figures]) -> list[list[Figures]]:
    """Runs whose settings differ only in the seed, the phone and the length."""
    groups: dict[object, list[Figures]] = {}
    for number, run in enumerate(runs):
        key = run.settings and run.settings.model_dump_json(exclude={"seed", "device", *LIMITS})
        groups.setdefault(key or number, []).append(run)
    return list(groups.values())


def _chart(title: str, groups: Sequence[Sequence[Figures]], axis: str) -> str:
    lines = []
    for colour, group in enumerate(groups):
        curves = [run.curves[title] for run in group if title in run.curves]
        if curves := [curve for curve in curves if len(curve.values)]:
            lines.append(_line(curves, axis, colour))
    return chart(title, lines, _AXES[axis], shares=title == "Win rate")


def _line(curves: Sequence[Curve], axis: str, colour: int) -> Line:
    """Of several seeds: their mean, in a band from the lowest to the highest that got so far."""
    xs = [getattr(curve, axis) for curve in curves]
    if len(curves) == 1:
        return Line(xs[0], curves[0].values, colour=colour)
    grid = np.linspace(min(x[0] for x in xs), max(x[-1] for x in xs), 80)
    each = [np.interp(grid, x, c.values, right=np.nan) for x, c in zip(xs, curves, strict=True)]
    return Line(grid, np.nanmean(each, 0), (np.nanmin(each, 0), np.nanmax(each, 0)), colour)


def _details(run: Figures, runs: int) -> dict[str, Any]:
    title, curves = run.actions
    events = [e for e in read_events(run.folder) if e["kind"] != RESUMED] if run.folder else []
    shown = events[-max(1, _MOST_EVENTS // runs) :][::-1]
    actions = {}
    for axis, name in _AXES.items():
        lines = [Line(getattr(c, axis), c.values, colour=i) for i, c in enumerate(curves.values())]
        actions[axis] = chart(title, lines, name, shares=title.startswith("Share"))
    settings = run.settings and run.settings.model_dump(mode="json", exclude_none=True)
    return {
        "run": run,
        "actions": actions,
        "action_names": _action_names(run),
        "kinds": Counter(event["kind"] for event in events).most_common(),
        "events": [e | {"at": _when(e["timestamp"]), "picture": _picture(run, e)} for e in shown],
        "clips": _clips(run, runs),
        "settings": settings and yaml.safe_dump(settings, sort_keys=False, allow_unicode=True),
    }


def _action_names(run: Figures) -> list[str]:
    """As the run's own profile has them, if it has one."""
    keys, profile = list(run.actions[1]), run.folder and RunFolder(run.folder).profile()
    if not (run.settings and profile and run.settings.actions in profile.actions):
        return keys
    names = action_names(run.settings, Game(run.name, profile, ()))
    known = {
        f"number {i + 1}" if run.settings.continuous else f"{i}": n for i, n in enumerate(names)
    }
    return [known.get(key, key) for key in keys]


def _when(unix_s: str) -> str:
    with suppress(ValueError, OverflowError, OSError):
        return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(float(unix_s)))
    return unix_s


def _picture(run: Figures, event: dict[str, str]) -> str | None:
    assert run.folder
    with suppress(InputError):  # it may have been deleted to save room
        picture = read_picture(files.inside(run.folder, run.folder / event["picture"]))
        small = zoomed(picture, min(1, 360 / max(picture.shape)))
        return _data_url("image/jpeg", jpeg(small, 70))
    return None


def _clips(run: Figures, runs: int) -> dict[str, str | None]:
    """By title; None for one that is too large."""
    if not run.folder:
        return {}
    paths = {title: run.folder / clips.FOLDER / f"{name}.mp4" for name, title in _CLIPS.items()}
    most = _MOST_CLIP_BYTES / len(_CLIPS) / runs
    return {
        title: _data_url("video/mp4", path.read_bytes()) if path.stat().st_size <= most else None
        for title, path in paths.items()
        if path.is_file()
    }


def _data_url(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"

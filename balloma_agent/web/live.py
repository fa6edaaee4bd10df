"""The live view. A step only leaves references here; the server's threads do all the work."""

import time
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import cv2
import numpy as np

from balloma_agent.common.signals import Stop
from balloma_agent.config.action_names import action_names
from balloma_agent.config.settings import RunSettings
from balloma_agent.rollout.driver import Logger
from balloma_agent.rollout.step import Step, StepView
from balloma_agent.runs.stats import LATE_MS, EpisodeStats
from balloma_agent.web import CHARTS_CSS, INPUT_JS, PAGES
from balloma_agent.web.charts import Line, chart
from balloma_agent.web.observing import PageInput
from calibration.web.server import PAGE_CSS, PAGE_JS, Site
from calibration.web.view import data_url
from device_env.common import schema
from device_env.common.errors import InputError
from device_env.common.geometry import size_of
from device_env.controls.gestures import Keys, KeyTap, Tilt, paths
from device_env.controls.person import PersonInput
from device_env.controls.touches import Phase
from device_env.profiles.games import Game
from device_env.profiles.profile import SUCCESS
from device_env.recovery.events import Event

_MOST_POINTS, _MOST_SCORES, _REDRAW_S = 240, 12, 1


class _Request(schema.Model):
    do: Literal["pause", "resume", "save", "stop", "show"]
    device: str = ""


@dataclass
class _DeviceView:
    step: Step
    view: StepView | None = None
    stats: EpisodeStats = field(default_factory=EpisodeStats)
    terms: Counter[str] = field(default_factory=Counter)


class LiveView(Logger):
    """If it has a `person`, the page's mouse and keys go there."""

    def __init__(
        self,
        settings: RunSettings,
        game: Game | None,
        stats: EpisodeStats,
        stop: Stop,
        person: PersonInput | None = None,
    ) -> None:
        self._person = person
        self._settings, self._game, self._stats, self._stop = settings, game, stats, stop
        self._names = action_names(settings, game)
        self._devices: dict[str, _DeviceView] = {}
        self._shown = ""
        self._events: deque[str] = deque(maxlen=6)
        self._points: list[tuple[float, ...]] = []  # steps, win rate, return, loss
        self._stride, self._loss = 1, float("nan")
        self._charts: tuple[float, dict[str, str]] = -np.inf, {}
        own = (PAGES / f"live.{kind}" for kind in ("html", "js", "css"))
        shared = PAGE_CSS, PAGE_JS, CHARTS_CSS, INPUT_JS
        self.site = Site((*own, *shared), self._state, self._command)

    def log_step(self, step: Step) -> None:
        if (device := self._devices.get(step.device)) is None:
            device = self._devices[step.device] = _DeviceView(step)
        if not step.index:
            device.terms = Counter()
        device.terms.update(step.info.terms)
        device.step, device.view = step, step.view or device.view
        device.stats.log_step(step)
        stats, self._loss = self._stats, step.metrics.get("loss", self._loss)
        if step.info.outcome:
            if stats.episodes % self._stride == 0:
                point = stats.steps, stats.recent_win_rate, stats.recent_result, self._loss
                self._points.append(point)
            if len(self._points) > _MOST_POINTS:
                self._points, self._stride = self._points[1::2], 2 * self._stride

    def log_event(self, event: Event, device: str) -> None:
        self._events.appendleft(f"{time.strftime('%H:%M:%S')} {device}: {event.message}")

    def _state(self) -> dict[str, Any]:
        s, stats, stop, devices = self._settings, self._stats, self._stop, dict(self._devices)
        state = {
            "title": f"{s.agent} on {self._game.name if self._game else s.env}",
            "paused": stop.paused,
            "saves": stop.saves,
            "takeover": self._person is not None,
            "late": stats.late_steps,
            "events": list(self._events),
            "charts": self._drawn(),
            "devices": [_results(name, devices[name].stats) for name in sorted(devices)],
        }
        if (device := devices.get(self._shown) or next(iter(devices.values()), None)) is None:
            return state
        step, info = device.step, device.step.info
        late = {f"Steps over {LATE_MS} ms late": f"{stats.late_steps:,}"} if info.timing else {}
        names = {"late_ms": "Lateness", "frame_age_ms": "Frame to touch"}
        return state | self._seen(device) | {
            "device": step.device,
            "helped": step.helped,
            "play": {
                "Episode": f"{step.episode:,}",
                **({} if step.trial is None else {"Evaluation": "yes"}),
                "Steps": f"{stats.steps:,}",
                **({"Lesson": step.lesson} if step.lesson else {}),
                **({"Screen": info.screen} if info.screen else {}),
                **info.values,
            },
            "reward": {name: f"{paid:+.3f}" for name, paid in dict(device.terms).items()}
            | {"Return": f"{step.episode_return:+.3f}", "Last step": f"{step.reward:+.3f}"},
            "timing": {"Steps a second": f"{stats.steps_per_s:,.1f}"}
            | {names[name]: f"{ms:.1f} ms" for name, ms in info.timing.items()}
            | late,
        }  # fmt: skip

    def _seen(self, device: _DeviceView) -> dict[str, Any]:
        if (view := device.view) is None:
            return {}
        scores = np.asarray(() if view.scores is None else view.scores)
        names = self._names or [f"{i}" for i in range(len(scores))]
        seen: dict[str, Any] = {"scores": _bars(names, np.nan_to_num(scores))}
        observation = view.observation
        if observation.dtype.names:
            observation = observation["pixels"]
        if observation.ndim == 3:
            seen["observation"] = data_url(self._strip(observation))
        else:
            seen["numbers"] = ", ".join(f"{number:.2f}" for number in observation[:64])
        if self._game and view.area is not None:
            size, boxes = size_of(view.area), []
            for line in self._game.profile.numbers.values():
                read = (view.values.get(name) for name in line.value_names())
                label = " / ".join("?" if value is None else f"{value:g}" for value in read)
                boxes.append({"at": line.box.rect(size), "label": label})
            seen |= {"picture": data_url(view.area), "size": size, "boxes": boxes}
            seen["touch"] = _touch(view)
        return seen

    def _strip(self, observation: np.ndarray) -> np.ndarray:
        """Its frames side by side, oldest first."""
        s, frames, stripes = self._settings, 3, False
        if self._game and s.observation:
            view = self._game.profile.observations[s.observation]
            frames, stripes = view.frames, view.actions
        planes = observation.reshape(frames, -1, *observation.shape[1:])
        planes = planes[:, [2, 1, 0] if planes.shape[1] - stripes >= 3 else [0, 0, 0]]
        strip = np.hstack(list(np.pad(np.moveaxis(planes, 1, 3), [(0, 0), (0, 0), (1, 1), (0, 0)])))
        return cv2.resize(strip, None, fx=3, fy=3, interpolation=cv2.INTER_NEAREST)

    def _drawn(self) -> dict[str, str]:
        if time.monotonic() - self._charts[0] > _REDRAW_S and self._points:
            steps, *columns = np.array(self._points).T
            titles = "Win rate", self._stats.result_name.capitalize(), "Loss"
            drawn = {
                title: chart(title, [Line(steps, values)], "steps", shares=title == "Win rate")
                for title, values in zip(titles, columns, strict=True)
                if title != "Win rate" or self._stats.has_wins or values.any()
            }
            self._charts = time.monotonic(), {title: svg for title, svg in drawn.items() if svg}
        return self._charts[1]

    def _command(self, data: dict[str, Any]) -> dict[str, Any]:
        if self._person and data.get("do") in ("keys", *get_args(Phase)):
            schema.validate(PageInput, data, "the request").pass_to(self._person)
            return {}
        request, stop = schema.validate(_Request, data, "the request"), self._stop
        if request.do == "show":
            self._shown = request.device
        elif request.do == "save":
            if stop.saves is None:
                raise InputError("Nothing is being learned, so there is nothing to save.")
            stop.save_asked = True
        elif request.do == "stop":
            stop.asked = True
        else:
            stop.paused = request.do == "pause"
        return {}


def _results(name: str, stats: EpisodeStats) -> list[str]:
    wins, episodes = stats.outcomes[SUCCESS], stats.episodes
    rate = f"{wins / episodes:.0%}" if episodes else "-"
    return [name, f"{episodes:,}", f"{stats.steps:,}", f"{wins:,}", rate]


def _bars(names: list[str], scores: np.ndarray) -> list[dict[str, Any]]:
    shown = sorted(scores.argsort()[::-1][:_MOST_SCORES].tolist())
    return [{"name": names[i], "value": round(float(scores[i]), 3)} for i in shown]


def _touch(view: StepView) -> dict[str, Any] | None:
    """From where to where, in shares of the game area."""
    for start, end in paths(view.gesture):
        return {"from": start, "to": end}
    match view.gesture:
        case Tilt(right, down):
            return {"from": (0.5, 0.5), "to": (0.5 + right / 40, 0.5 + down / 20), "label": "tilt"}
        case Keys(held) | KeyTap(held) if held:
            return {"from": (0.5, 0.9), "to": (0.5, 0.9), "label": " + ".join(held)}
    return None

"""Works out a game's control and its step rate from a person's touches, or lays one out."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pydantic

from calibration.learn.layout import fit_layout, point_at
from calibration.learn.play.lettering import content_of, icons_in, middle_of
from calibration.learn.play.timeline import Stroke
from device_env.common.geometry import XY, Rect, Size, size_of
from device_env.controls.base import apart
from device_env.controls.registry import Control

Settings = dict[str, Any]

_SLOP, _SAME_PLACE = 0.04, 0.13  # in units
_TAP_S, _FLICK_S = 0.25, 0.45
_MOST_BUTTONS = 6
_ARROWS = ("left", "right", "up", "down")
_EDGE = 0.1  # in units; Android has gestures of its own nearer to the edge


def kind_of(strokes: Sequence[Stroke], size: Size, turn_based: bool) -> str:
    """`strokes` are those made in play."""
    if np.mean([bool(stroke.key) for stroke in strokes]) > 0.5:
        return "keys"
    strokes = [stroke for stroke in strokes if not stroke.key]
    moved = [stroke for stroke in strokes if stroke.travel > _SLOP]
    if sum(s.duration_s for s in moved) > 0.5 * sum(s.duration_s for s in strokes):
        if turn_based or np.median([stroke.duration_s for stroke in moved]) < _FLICK_S:
            return "swipe"
        ways = np.abs([apart(stroke.start, stroke.end, size) for stroke in moved]).mean(axis=0)
        centred = len(_places(moved, size)) == 1 and np.median([s.travel for s in moved]) < 0.25
        return "joystick" if centred and ways.min() > 0.3 * ways.max() else "slide"
    if _button_places(strokes, size):
        return "buttons"
    if not _is_held(strokes):
        return "tap"
    return "press" if turn_based else "hold"


def rate_of(kind: str, strokes: Sequence[Stroke], turn_based: bool, fastest_hz: float) -> float:
    """Ten steps a second, or five where gestures take long or nothing needs to be quick."""
    slow = turn_based or kind in ("swipe", "drag", "press", "tilt")
    if kind in ("keys", "joystick", "gamepad") and len(strokes) > 10:
        slow |= np.percentile([stroke.duration_s for stroke in strokes], 25) > 0.3
    wanted = 5 if slow else 10
    return wanted if turn_based or fastest_hz > 0.85 * wanted else max(round(fastest_hz), 1)


def laid_out(
    kind: str,
    area: Rect,
    size: Size,
    turn_based: bool,
    icons: Sequence[Rect] = (),
    avoided: Sequence[Rect] = (),
) -> Settings:
    """For a game whose touches were not seen. `area` is where it moves, and `icons` are things
    that could be its buttons. A finger that stays at one place keeps off what is `avoided`."""
    inset = _EDGE * min(size)
    inner = np.clip(area, inset, np.subtract(size * 2, inset))
    box = _box(inner if min(inner[2:] - inner[:2]) > 8 else area, size)
    middle, low = (
        _clear_of(avoided, area, size),
        [middle_of(r) for r in icons if r.top > size[1] / 2],
    )
    low = sorted(low)[:_MOST_BUTTONS] or [
        (share * size[0], 0.8 * size[1]) for share in (0.25, 0.75)
    ]
    named = {f"button{n}": point_at(at, size) for n, at in enumerate(low, 1)}
    swipe = {"directions": 4, "rest": False} if turn_based else {}
    keys = {"tapped": True, "rest": False} if turn_based else {}
    settings: dict[str, Settings] = {
        "tap": {"box": box},
        "slide": {"box": box},
        "drag": {"box": _box(area, size), "columns": 4, "rows": 4},
        "hold": {"at": point_at(middle, size)},
        "press": {"at": point_at(middle, size)},
        "swipe": {"start": point_at(middle, size), "length": 0.2, **swipe},
        "keys": {"choices": [*_ARROWS, *["space"] * (not turn_based)], **keys},
        "buttons": {"buttons": named, "held": not turn_based},
        "joystick": {"centre": point_at(low[0], size)},
        "gamepad": {"centre": named["button1"], "buttons": dict(list(named.items())[1:])},
    }
    return {"kind": kind, **settings.get(kind, {})}


def control_of(kind: str, image: np.ndarray | None = None) -> Control:
    """One that is laid out over a first picture of the game, or else anywhere."""
    image = np.zeros((360, 360, 3), np.uint8) if image is None else image
    area, size = content_of(image), size_of(image)
    if max(area.size) < 0.5 * min(size):
        area = Rect(0, 0, *size)
    settings = laid_out(kind, area, size, False, icons_in(image, image))
    return pydantic.TypeAdapter(Control).validate_python(settings)


def like_the_touches(
    control: Settings, strokes: Sequence[Stroke], size: Size, turn_based: bool
) -> Settings:
    """A control that was laid out, moved to where and how the person touched."""
    kind = control["kind"]
    if not (strokes := [stroke for stroke in strokes if bool(stroke.key) == (kind == "keys")]):
        return control
    starts = np.array([stroke.start for stroke in strokes]) * size
    usual = point_at(_places(strokes, size)[0][0], size)
    durations_ms = 1000 * np.array([stroke.duration_s for stroke in strokes])
    match kind:
        case "keys":
            return control | _keys(strokes, turn_based)
        case "hold":
            return control | {"at": usual}
        case "press":
            shortest, longest = (
                np.percentile(durations_ms, (2, 98)).clip(20, 10_000).round().tolist()
            )
            return control | {"at": usual, "duration_range_ms": (shortest, longest + 1)}
        case "joystick" | "gamepad":
            reach = np.clip(np.median([stroke.travel for stroke in strokes]), 0.05, 0.4)
            return control | {"centre": usual, "reach": round(float(reach), 2)}
        case "buttons":
            places = _button_places(strokes, size) or [_places(strokes, size)[0][0]]
            named = {f"button{n}": point_at(at, size) for n, at in enumerate(sorted(places), 1)}
            return control | {"buttons": named, "held": _is_held(strokes)}
        case "swipe":
            return control | _swipe(strokes, size, turn_based)
        case "tap" | "slide":
            ends = np.array([stroke.end for stroke in strokes]) * size
            return control | _grid(np.vstack([starts, ends]), size, 7 if kind == "slide" else 3)
    return control


def _clear_of(avoided: Sequence[Rect], area: Rect, size: Size) -> XY:
    ways = np.array([(0, 0), (0, -0.3), (0, 0.3), (-0.3, 0), (0.3, 0)])
    margin = _SAME_PLACE * min(size) * np.array([-1, -1, 1, 1])
    places = (middle_of(area) + ways * area.size).tolist()
    clear = (at for at in places if not any(Rect(*(rect + margin)).holds(at) for rect in avoided))
    x, y = next(clear, places[0])
    return x, y


def _keys(strokes: Sequence[Stroke], turn_based: bool) -> Settings:
    tapped = turn_based or not _is_held(strokes)
    chords = Counter[tuple[str, ...]]()
    for stroke in strokes:
        held = (s for s in strokes if s.start_s <= stroke.start_s < s.end_s and not tapped)
        chords[tuple(sorted({str(stroke.key), *(str(other.key) for other in held)}))] += 1
    usual = [keys for keys, count in chords.most_common(16) if count >= 0.02 * len(strokes)]
    return {"choices": sorted(usual), "tapped": tapped}


def _swipe(strokes: Sequence[Stroke], size: Size, turn_based: bool) -> Settings:
    if not (strokes := [stroke for stroke in strokes if stroke.travel > _SLOP]):
        return {}
    ways = np.array([apart(stroke.start, stroke.end, size) for stroke in strokes])
    angles = np.degrees(np.arctan2(ways[:, 1], ways[:, 0]))
    straight = np.mean(np.abs((angles + 45) % 90 - 45) < 20) > 0.93
    length = round(float(np.clip(np.median(np.hypot(*ways.T)), 0.08, 0.6)), 2)
    duration_ms = np.clip(1000 * np.median([s.duration_s for s in strokes]), 50, 150)
    return {
        "start": point_at(np.median([s.start for s in strokes], axis=0) * size, size),
        "directions": 4 if straight else 8,
        "length": length,
        "length_range": (0, length),
        "duration_ms": round(duration_ms, -1),
    }


def _grid(points: np.ndarray, size: Size, most: int) -> Settings:
    """A finger that is meant to stay at one place strays a little."""
    low, high = np.percentile(points, (2, 98), axis=0)
    spans = (high - low) / min(size)
    cells = np.where(spans > 2 * _SAME_PLACE, np.ceil(spans * 7).clip(3, max(most, 5)), 1)
    if spans.min() < 0.5 * spans.max() and most > 3:
        cells[spans.argmin()] = 1
    pad = np.maximum((high - low) / np.maximum(2 * cells - 2, 1) * (cells > 1), 0.02 * min(size))
    box = _box(np.clip([*(low - pad), *(high + pad)], 0, size * 2), size)
    return {"box": box, "columns": int(cells[0]), "rows": int(cells[1])}


def _is_held(strokes: Sequence[Stroke]) -> bool:
    return bool(np.mean([stroke.duration_s > _TAP_S for stroke in strokes]) > 0.15)


def _places(strokes: Sequence[Stroke], size: Size) -> list[tuple[XY, int]]:
    """Where fingers came down, in pixels, and how often: the commonest first."""
    groups: list[list[XY]] = []
    for stroke in strokes:
        at = stroke.start[0] * size[0], stroke.start[1] * size[1]
        near = (g for g in groups if math.dist(np.mean(g, axis=0), at) < _SAME_PLACE * min(size))
        if group := next(near, None):
            group.append(at)
        else:
            groups.append([at])
    groups.sort(key=len, reverse=True)
    usual = [g for g in groups if len(g) >= 0.05 * len(strokes)] or groups
    return [(tuple(np.median(group, axis=0).tolist()), len(group)) for group in usual]


def _button_places(strokes: Sequence[Stroke], size: Size) -> list[XY]:
    """A few places that are well apart, and take nearly every touch."""
    places = _places(strokes, size)
    points = [at for at, _ in places]
    off = [min(math.dist(np.multiply(s.start, size), at) for at in points) for s in strokes]
    tight = np.mean(np.less(off, 0.06 * min(size))) > 0.85
    return points if tight and 1 < len(points) <= _MOST_BUTTONS else []


def _box(edges: Any, size: Size) -> Settings:
    return fit_layout([(Rect(*np.round(edges).astype(int).tolist()), size)]).box().model_dump()

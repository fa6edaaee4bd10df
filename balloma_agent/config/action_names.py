"""What an agent's actions mean on a game's screen, for people and for other programs."""

import math
from dataclasses import asdict
from typing import Any

from balloma_agent.config.settings import RunSettings
from device_env.controls.gestures import Gesture, Hold, Keys, KeyTap, Press, Swipe, Tap, Tilt
from device_env.profiles.games import Game

AREA = (2000, 1000)  # the shape for which a discrete action's points are worked out
_ARROWS = "→↘↓↙←↖↑↗"


def gestures(settings: RunSettings, game: Game) -> list[Gesture | None]:
    control = game.profile.actions[str(settings.actions)]
    return [control.discrete(index, AREA) for index in range(control.sizes()[0])]


def action_names(settings: RunSettings, game: Game | None) -> list[str]:
    """Of each discrete action, or each number of a continuous one. A Gymnasium task has none."""
    if game is None:
        return []
    control = game.profile.actions[str(settings.actions)]
    if settings.continuous:
        return control.number_names()
    return control.action_names() or [_named(gesture) for gesture in gestures(settings, game)]


def described(gesture: Gesture | None) -> dict[str, Any]:
    kind = type(gesture).__name__.lower()
    return {"kind": kind} | asdict(gesture) if gesture else {"kind": "rest"}


def _named(gesture: Gesture | None) -> str:
    match gesture:
        case Swipe(start, end) | Hold(start, end) if start != end:
            return _way(*((end[i] - start[i]) * AREA[i] for i in (0, 1)))
        case Tilt(right, down) if right or down:
            return _way(right, down)
        case Tap((x, y)):
            return f"tap {x:.2f}, {y:.2f}"
        case Hold(_, (x, y)):
            return f"at {x:.2f}, {y:.2f}"
        case Press(_, duration_ms):
            return f"{duration_ms} ms"
        case Keys(held) | KeyTap(held) if held:
            return " + ".join(held)
    return "rest"


def _way(right: float, down: float) -> str:
    degrees = round(math.degrees(math.atan2(down, right))) % 360
    return f"{_ARROWS[round(degrees / 45) % 8]} {degrees}°"

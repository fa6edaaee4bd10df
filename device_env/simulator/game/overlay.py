"""What the practice game draws over its world: the HUD and the menus, with their buttons.

Lengths are in screen heights. The HUD keeps to the corners, and menus to the middle.
"""

from functools import lru_cache, partial

import cv2
import numpy as np

from device_env.simulator.game import sprites, typeface
from device_env.simulator.game.font import Stroke, arc, layout
from device_env.simulator.game.levels import DIAMONDS

_DIGIT_HEIGHT = 0.09
_PAUSE_INSET, _PAUSE_HALF = 0.13, 0.075
_BUTTON_Y, _BUTTON_HALF = 0.72, 0.12
_CREAM: sprites.Colour = (190, 225, 255)

# Screen: title, its height on the screen, tint, and each button's distance from the middle.
_MENUS = {
    "fail": ("MELTED!", 0.33, (12, 12, 70), {"restart": -0.25, "next": 0.25}),
    "success": ("WELL DONE", 0.16, (70, 38, 14), {"restart": -0.25, "next": 0.25}),
    "pause": ("PAUSED", 0.33, (26, 18, 22), {"resume": -0.25, "restart": 0.25}),
}

_RING = arc(0.5, 0.5, 0.45, 0.45, 0, 360)
_ICONS: dict[str, list[Stroke]] = {
    "pause": [_RING, [(0.39, 0.34), (0.39, 0.66)], [(0.61, 0.34), (0.61, 0.66)]],
    "clock": [_RING, [(0.5, 0.24), (0.5, 0.52), (0.68, 0.62)]],
    "restart": [arc(0.5, 0.54, 0.4, 0.4, 10, 290), [(0.52, 0.02), (0.7, 0.19), (0.5, 0.33)]],
    "resume": [[(0.14, 0.08), (0.84, 0.5), (0.14, 0.92), (0.14, 0.08)]],
    "next": [[(x, 0.14), (x + 0.34, 0.5), (x, 0.86)] for x in (0.07, 0.49)],
}


def button_at(screen: str, x: float, y: float, aspect: float) -> str | None:
    if screen == "playing":
        hit = max(abs(aspect - _PAUSE_INSET - x), abs(_PAUSE_INSET - y)) < _PAUSE_HALF
        return "pause" if hit else None
    for name, offset in _MENUS[screen][3].items():
        if max(abs(aspect / 2 + offset - x), abs(_BUTTON_Y - y)) < _BUTTON_HALF:
            return name
    return None


def draw_hud(
    image: np.ndarray, gathered: int, total: int, tenths: int, font: str | None = None
) -> None:
    """`font` is a font file to use instead of the game's own strokes."""
    unit = image.shape[0]
    lettering = partial(typeface.lettering, font) if font else sprites.lettering
    sprites.diamond(round(0.11 * unit)).put(image, 0.11 * unit, 0.135 * unit)
    counter = lettering(f"{gathered} / {total}", _DIGIT_HEIGHT * unit)
    counter.put(image, 0.175 * unit, 0.135 * unit, anchor_x=0)
    _icon("clock", 0.11 * unit).put(image, 0.12 * unit, 0.865 * unit)
    pen, time = 0.21 * unit, f"{min(tenths, 9999) / 10:04.1f}"
    for char in [time] if font else time:
        lettering(char, _DIGIT_HEIGHT * unit).put(image, pen, 0.865 * unit, anchor_x=0)
        pen += _advance(char[0]) * _DIGIT_HEIGHT * unit
    pause = _icon("pause", 0.12 * unit)
    pause.put(image, image.shape[1] - _PAUSE_INSET * unit, _PAUSE_INSET * unit)


def draw_menu(image: np.ndarray, screen: str, level: int, gathered: int) -> None:
    title, title_y, tint, buttons = _MENUS[screen]
    unit, middle = image.shape[0], image.shape[1] / 2
    cv2.transform(image, np.column_stack([np.eye(3) * 0.3, tint]), dst=image)
    sprites.lettering(title, 0.11 * unit, _CREAM).put(image, middle, title_y * unit)
    sprites.lettering(f"LEVEL {level}", 0.045 * unit).put(image, middle, 0.5 * unit)
    if screen == "success":
        for slot in range(DIAMONDS):
            size = round((0.12 if slot < gathered else 0.04) * unit)
            sprites.diamond(size).put(image, middle + (slot - 3) * 0.12 * unit, 0.35 * unit)
    for name, offset in buttons.items():
        for sprite in (sprites.slab(_BUTTON_HALF * unit), _icon(name, 0.12 * unit)):
            sprite.put(image, middle + offset * unit, _BUTTON_Y * unit)


def draw_dialog(image: np.ndarray) -> None:
    unit, middle = min(image.shape[:2]), image.shape[1] // 2
    image //= 2
    image[unit // 4 : -unit // 6, middle - unit // 2 : middle + unit // 2] = 235
    sprites.lettering("SEND A NOTE", 0.07 * unit, (60, 60, 60)).put(image, middle, 0.45 * unit)


def draw_buy_button(image: np.ndarray, screen: str) -> None:
    """A price, where the restart button was."""
    unit = image.shape[0]
    x = image.shape[1] / 2 + _MENUS[screen][3]["restart"] * unit
    for sprite in (sprites.slab(_BUTTON_HALF * unit), sprites.lettering("0.99", 0.07 * unit)):
        sprite.put(image, x, _BUTTON_Y * unit)


def draw_stray_digit(image: np.ndarray) -> None:
    """The counter as a reader might mistake it."""
    unit = image.shape[0]
    image[round(0.07 * unit) : round(0.2 * unit), round(0.17 * unit) : round(0.6 * unit)] = 40
    sprites.lettering("20 / 7", _DIGIT_HEIGHT * unit).put(image, 0.175 * unit, 0.135 * unit, 0)


@lru_cache(maxsize=32)
def _icon(name: str, size_px: float) -> sprites.Sprite:
    weight = 0.1 if name in ("pause", "clock") else 0.15
    return sprites.outlined(_ICONS[name], size_px, sprites.PEACH, weight=weight)


@lru_cache(maxsize=16)
def _advance(char: str) -> float:
    """How far the pen moves for `char`, in glyph heights."""
    return layout(char + ".")[-1][0][0] - layout(".")[0][0][0]

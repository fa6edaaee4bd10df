"""Imports the original program's settings and images."""

import logging
import math
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
import pydantic

from device_env.common import files, schema
from device_env.common.errors import InputError
from device_env.common.geometry import XY, Point, Size
from device_env.common.pictures import read_picture
from device_env.common.pixels import Ink
from device_env.profiles.games import Game
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS
from device_env.readings.ocr.glyphs import DIGITS, tight
from device_env.vision.templates import TemplateMatcher

# Its file does not say so, but boxes are on the frame and taps on the screen of a Galaxy S8+.
_FRAME: Size = (296, 144)
_SCREEN: Size = (2960, 1440)
_SAME_BUTTON_PX = 110
_MASK_ZOOM = 4

_Rows = tuple[int, int, int, int]  # top, bottom, left, right


class _Ends(pydantic.BaseModel):
    coords_done_fail: _Rows
    coords_done_success: _Rows
    img_done_fail: str
    img_done_success: str
    restart_btn_coords: XY
    restart_ongame: tuple[XY, XY]


class _Scores(pydantic.BaseModel):
    digits_mask_addr: str
    state_area: _Rows
    time_importance: float
    diamonds_importance: float
    episode_time_limit: float
    diamonds_total: int


class _Config(pydantic.BaseModel):
    done_comparison_data: _Ends
    scores: _Scores


def import_original(game: Game, config_path: Path) -> Game:
    """Saves the import over `game`'s profile, or raises and saves nothing.

    Two of its settings are left behind. Its diamond box holds one digit, where ours holds the
    whole counter, and its `match_threshold` counts pixels, which our matching does not.
    """
    config = schema.validate(_Config, files.read_mapping(config_path), config_path)
    ends, scores, profile = config.done_comparison_data, config.scores, game.profile
    if not {FAIL, SUCCESS, "pause"} <= set(profile.screens) or "hud" not in profile.fonts:
        raise InputError(f"'{game.name}' is not laid out like Balloma. Add --game balloma.")
    screens: dict[str, dict[str, Any]] = {}
    pictures: dict[str, np.ndarray] = {}
    absent = []
    for name, rows, file in (
        (FAIL, ends.coords_done_fail, ends.img_done_fail),
        (SUCCESS, ends.coords_done_success, ends.img_done_success),
    ):
        screens[name] = {"button": _moved(profile.screens[name].button, ends.restart_btn_coords)}
        template, path = profile.screens[name].template, _beside(config_path, file)
        if not path.is_file():
            absent.append(path)
        elif template:
            pictures[template.image] = read_picture(path)
            if TemplateMatcher(template, pictures[template.image]).blank:
                raise InputError(f"{path} does not show the {name} screen's title. Check the file.")
            screens[name]["template"] = {"box": _box(template.box.anchor, rows)}
    for name, tap in zip((PLAYING, "pause"), ends.restart_ongame, strict=True):
        # Its pause tap lies on the button's very rim; ours is the middle of the same button.
        ours = profile.screens[name].button
        if not (ours and math.dist(ours.pixel(_SCREEN), tap) < _SAME_BUTTON_PX):
            screens[name] = {"button": _moved(ours, tap)}
    font = profile.fonts["hud"]
    for digit in DIGITS:
        path = _beside(config_path, scores.digits_mask_addr) / f"{digit}.png"
        if path.is_file():
            pictures[font.mask_file(digit)] = _digit_mask(path, Ink(font.ink))
    if not pictures:
        raise InputError(
            f"None of the images that {config_path} names was found. Keep its 'data' folder "
            "beside it, as the original has it."
        )
    for path in absent:
        logging.getLogger(__name__).warning("%s names %s, which is not there.", config_path, path)
    top, bottom, left, right = scores.state_area
    edges = [left / _FRAME[0], top / _FRAME[1], right / _FRAME[0], bottom / _FRAME[1]]
    observation = {
        "box": {"anchor": "top-left", "edges": [round(e, 6) for e in edges], "stretch": True},
        "width": right - left,
        "height": bottom - top,
        "colour": False,
    }
    diamonds = {"weight": scores.diamonds_importance, "total": scores.diamonds_total}
    reward = {
        "numbers": {"diamonds": diamonds},
        "time_weight": scores.time_importance,
        "time_scale_s": scores.episode_time_limit,
    }
    changes = {"screens": screens, "reward": reward, "observations": {"original": observation}}
    return game.draft(changes, pictures).save()


def _beside(config_path: Path, relative: str) -> Path:
    if Path(relative).is_absolute():
        return Path(relative)
    return config_path.parent.joinpath(*PureWindowsPath(relative).parts)


def _box(anchor: XY, rows: _Rows) -> dict[str, Any]:
    top, bottom, left, right = rows
    edges = [*_offset(anchor, (left, top), _FRAME), *_offset(anchor, (right, bottom), _FRAME)]
    return {"anchor": list(anchor), "edges": edges}


def _moved(button: Point | None, tap: XY) -> dict[str, Any]:
    anchor = button.anchor if button else (0.5, 0.5)
    return {"anchor": list(anchor), "offset": _offset(anchor, tap, _SCREEN)}


def _offset(anchor: XY, pixel: XY, size: Size) -> list[float]:
    return [round((pixel[i] - anchor[i] * size[i]) / min(size), 4) for i in (0, 1)]


def _digit_mask(path: Path, ink: Ink) -> np.ndarray:
    """Lifts the glyph off the lava that it was cut out with, and smooths its steps."""
    likeness = np.pad(ink.likeness(read_picture(path), 8, 70), 1)
    large = cv2.resize(likeness, None, fx=_MASK_ZOOM, fy=_MASK_ZOOM, interpolation=cv2.INTER_LINEAR)
    count, labels, stats, _ = cv2.connectedComponentsWithStats((large > 0.45).astype(np.uint8))
    if count < 2:
        raise InputError(f"{path} shows no digit in the HUD's colour. Replace or remove the file.")
    glyph = labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()
    return tight(glyph.astype(np.uint8) * 255)

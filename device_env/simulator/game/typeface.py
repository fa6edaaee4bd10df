"""Lettering from a font file, for a HUD that the reader has never seen."""

from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from device_env.simulator.game.sprites import OUTLINE, PEACH, Sprite

_DRAWN_PX = 160


@lru_cache(maxsize=8)
def load(path: str) -> ImageFont.FreeTypeFont:
    """Raises `OSError` if the file is no font."""
    return ImageFont.truetype(path, _DRAWN_PX)


@lru_cache(maxsize=256)
def lettering(path: str, text: str, height_px: float) -> Sprite:
    """Its digits are `height_px` high, and their middle is the sprite's."""
    font = load(path)
    _, top, _, bottom = font.getbbox("0")
    pad, zoom = round(0.08 * (bottom - top)), height_px / (bottom - top)
    width, height = round(font.getlength(text)) + 2 * pad, round(1.8 * (bottom - top))
    layers = []
    for colour, outline, opacity in ((OUTLINE, 0.7 * pad, 0.55), (PEACH, 0, 1)):
        canvas = Image.new("L", (width, height))
        place = (pad, (height - top - bottom) / 2)
        ImageDraw.Draw(canvas).text(place, text, 255, font, stroke_width=round(outline))
        size = round(width * zoom), round(height * zoom)
        small = cv2.resize(np.asarray(canvas), size, interpolation=cv2.INTER_AREA)
        layers.append((colour, small / 255 * opacity))
    return Sprite.of(*layers)

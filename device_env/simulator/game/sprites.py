"""Small pictures with transparency, and the ones that the practice game uses."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from device_env.simulator.game import font

Colour = tuple[int, int, int]

PEACH: Colour = (150, 196, 255)
OUTLINE: Colour = (16, 22, 70)
_FACETS: tuple[Colour, ...] = ((255, 235, 150), (255, 185, 40), (235, 125, 15), (175, 70, 10))


@dataclass(frozen=True)
class Sprite:
    """Colour already multiplied by opacity, and the share of the background that remains."""

    colour: np.ndarray
    remains: np.ndarray

    @classmethod
    def of(cls, *layers: tuple[Colour | np.ndarray, np.ndarray]) -> "Sprite":
        """Stacks (colour, opacity) layers, bottom first."""
        colour = np.zeros((*layers[0][1].shape, 3))
        remains = np.ones_like(colour)
        for paint, opacity in layers:
            alpha = np.clip(opacity, 0, 1)[..., None]
            colour = colour * (1 - alpha) + np.asarray(paint) * alpha
            remains = remains * (1 - alpha)
        return cls(colour.clip(0, 255).round().astype(np.uint8), (remains * 255).astype(np.uint8))

    def put(self, image: np.ndarray, x: float, y: float, anchor_x: float = 0.5) -> None:
        """Draws it with its middle row at `y`, and the point `anchor_x` of its width at `x`."""
        height, width = self.colour.shape[:2]
        left, top = round(x - width * anchor_x), round(y - height / 2)
        x0, y0 = max(left, 0), max(top, 0)
        x1, y1 = min(left + width, image.shape[1]), min(top + height, image.shape[0])
        if x0 < x1 and y0 < y1:
            part = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
            behind = cv2.multiply(image[y0:y1, x0:x1], self.remains[part], scale=1 / 255)
            image[y0:y1, x0:x1] = cv2.add(behind, self.colour[part])


def outlined(strokes: list[font.Stroke], size_px: float, colour: Colour, **pen: float) -> Sprite:
    ink, outline = font.coverage(strokes, size_px, math.ceil(size_px * 0.08), **pen)
    return Sprite.of((OUTLINE, outline * 0.55), (colour, ink))


@lru_cache(maxsize=512)
def lettering(text: str, height_px: float, colour: Colour = PEACH) -> Sprite:
    return outlined(font.layout(text), height_px, colour)


def _grid(radius_px: float, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Pixel centres in radii from the middle, out to `reach`."""
    half = math.ceil(radius_px * reach)
    axis = np.arange(-half, half + 1) / radius_px
    return np.broadcast_arrays(axis[None, :], axis[:, None])  # type: ignore[return-value]


@lru_cache(maxsize=256)
def ball(radius_px: float) -> Sprite:
    x, y = _grid(radius_px, 1.1)
    reach = np.hypot(x, y)
    z = np.sqrt(np.clip(1 - reach**2, 0, 1))
    light = np.clip(-0.4 * x - 0.55 * y + 0.73 * z, 0, 1)[..., None]
    paint = np.array([120, 75, 60]) + light * np.array([125, 165, 175]) + light**30 * 60
    paint += np.clip(y, 0, 1)[..., None] ** 2 * np.array([-60, 40, 170])  # lit by the lava
    return Sprite.of((paint.clip(0, 255), (1 - reach) * radius_px + 0.5))


@lru_cache(maxsize=256)
def shadow(radius_px: float) -> Sprite:
    x, y = _grid(radius_px, 1.2)
    return Sprite.of(((40, 25, 45), np.clip((1.15 - np.hypot(x, y / 0.75)) * 2.5, 0, 1) * 0.5))


@lru_cache(maxsize=1024)
def diamond(height_px: int, turn: int = 1) -> Sprite:
    """A cut gem with a halo; `turn` from 0 to 5 spins it by one facet."""
    x, y = _grid(height_px / 2, 1.25)
    girth = 0.62 * np.where(y < -0.3, (y + 1) / 0.7, (1 - y) / 1.3)
    across = np.arcsin(np.clip(x / np.maximum(girth, 1e-3), -1, 1))
    facet = np.clip((across + turn * math.pi / 18) // (math.pi / 3) + 2, 0, 3).astype(int)
    paint = np.array(_FACETS)[facet] + (y < -0.3)[..., None] * 35
    halo = np.exp(-3.2 * (x**2 + y**2)) * 0.9 - 0.02
    body = (girth - np.abs(x)) * height_px / 2 + 0.5
    return Sprite.of(((255, 225, 130), halo), (paint.clip(0, 255), body))


@lru_cache(maxsize=64)
def beam(radius_px: int) -> Sprite:
    """The light above the portal; its middle is the portal's."""
    x, y = _grid(radius_px, 3)
    width = slice(x.shape[1] // 3, -(x.shape[1] // 3))
    opacity = np.clip(1 - x**2, 0, 1) * np.clip(1 + y / 3, 0, 1) ** 2 * np.clip(0.4 - y, 0, 1)
    return Sprite.of(((255, 240, 170), opacity[:, width] * 0.7))


@lru_cache(maxsize=16)
def slab(half_px: float) -> Sprite:
    """A rounded stone button."""
    x, y = _grid(half_px, 1.3)
    edge = (x**4 + y**4) ** 0.25
    face = np.array([48, 92, 205]) - y[..., None] * np.array([4, 30, 40])
    rim = np.array([70, 120, 200]) - y[..., None] * np.array([20, 70, 55])
    return Sprite.of(
        ((5, 5, 15), np.clip((1.18 - (x**4 + (y - 0.1) ** 4) ** 0.25) * 3, 0, 0.6)),
        (rim.clip(0, 255), (1 - edge) * half_px),
        (face.clip(0, 255), (0.86 - edge) * half_px),
    )

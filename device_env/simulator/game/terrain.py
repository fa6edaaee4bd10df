"""What a level looks like and never changes: its ground, cliffs and rocks, and the lava's flow."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from device_env.simulator.game.levels import Level
from device_env.simulator.game.sprites import Colour
from device_env.simulator.game.world import PORTAL_RADIUS

LAVA_Z = -0.9
LAVA_TILE = 12.0  # world units after which the lava repeats
_LAVA_CELLS = 7
_LAVA_PHASES = 6
_OUTLINE_PX_PER_UNIT = 40

_HEAT_STOPS = (0, 70, 130, 185, 230, 255)
_HEAT_COLOURS = (
    (10, 14, 95), (10, 30, 165), (12, 72, 232), (20, 130, 255), (50, 200, 255), (110, 240, 255),
)  # fmt: skip
LAVA_PALETTE = np.stack(
    [np.interp(np.arange(256), _HEAT_STOPS, c) for c in np.transpose(_HEAT_COLOURS)], axis=-1
).astype(np.uint8)[:, None]


@dataclass(frozen=True)
class Face:
    """A flat four-cornered piece of rock, and the way that it faces."""

    corners: np.ndarray
    normal: tuple[float, float, float]
    colour: Colour


@lru_cache(maxsize=4)
def lava_phases(size_px: int) -> list[np.ndarray]:
    """A loop of seamless heat maps: dark plates that drift between glowing cracks."""
    rng = np.random.default_rng(7)
    starts = rng.uniform(0, math.tau, (_LAVA_CELLS, _LAVA_CELLS)).astype(np.float32)
    centres = rng.uniform(0.22, 0.78, (2, _LAVA_CELLS, _LAVA_CELLS)).astype(np.float32)
    v, u = np.mgrid[:size_px, :size_px].astype(np.float32) * (math.tau / size_px)
    phases = []
    for phase in np.linspace(0, math.tau, _LAVA_PHASES, endpoint=False).tolist():
        x = u / math.tau * _LAVA_CELLS + 0.2 * np.sin(3 * v + 2 * u) + 0.06 * np.sin(11 * v + phase)
        y = v / math.tau * _LAVA_CELLS + 0.2 * np.sin(4 * u - v) + 0.06 * np.cos(13 * u + phase)
        seeds = centres + 0.06 * np.stack([np.cos(starts + phase), np.sin(starts + phase)])
        first = second = np.full_like(x, 9)
        for dx, dy in np.ndindex(3, 3):
            cell_x, cell_y = np.floor(x) + dx - 1, np.floor(y) + dy - 1
            seed = seeds[:, cell_y.astype(int) % _LAVA_CELLS, cell_x.astype(int) % _LAVA_CELLS]
            reach = np.hypot(cell_x + seed[0] - x, cell_y + seed[1] - y)
            first, second = np.minimum(first, reach), np.minimum(second, np.maximum(first, reach))
        swell = np.sin(2 * u + v + phase) * np.cos(u - 2 * v) + 0.4 * np.sin(5 * u + 3 * v - phase)
        ripple = np.sin(26 * first + 3 * swell + phase)
        crack = np.exp(-(second - first) * 9) * (95 + 30 * swell)
        heat = 28 + 135 * first + crack + 22 * swell + 7 * ripple
        phases.append(heat.clip(0, 255).astype(np.uint8))
    return phases


def origin(level: Level) -> np.ndarray:
    """The world position of the ground picture's first pixel."""
    return np.min(level.route, axis=0) - 7.0


def _inset_map(level: Level, px_per_unit: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """World x, world y and the distance inside the cliff's edge, for each pixel of the ground."""
    low, high = origin(level), np.max(level.route, axis=0) + 7.0
    x = np.arange(low[0], high[0], 1 / px_per_unit).astype(np.float32)[None, :]
    y = np.arange(low[1], high[1], 1 / px_per_unit).astype(np.float32)[:, None]
    inset = np.full((y.size, x.size), -9, np.float32)
    for ax, ay, bx, by, radius in level.ground:
        dx, dy = bx - ax, by - ay
        share = (((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy or 1)).clip(0, 1)
        inset = np.maximum(inset, radius - np.hypot(x - ax - dx * share, y - ay - dy * share))
    return x, y, inset


def outline(level: Level) -> np.ndarray:
    """The cliff's edge as an anticlockwise polygon in world units."""
    x, y, inset = _inset_map(level, _OUTLINE_PX_PER_UNIT)
    rough = 0.05 + 0.05 * np.sin(3.1 * x + 1.3 * y) * np.sin(2.7 * y - x)
    solid = (inset + rough > 0).astype(np.uint8)
    contour = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0]
    polygon = cv2.approxPolyDP(contour, 1.7, True)
    if cv2.contourArea(polygon, oriented=True) < 0:
        polygon = polygon[::-1]
    return polygon[:, 0] / _OUTLINE_PX_PER_UNIT + origin(level)


def ground(level: Level, px_per_unit: int) -> np.ndarray:
    """The top of the causeway, seen from above: sand, flagstones, shadows and the portal."""
    x, y, inset = _inset_map(level, px_per_unit)
    rng = np.random.default_rng(3)
    shade = np.clip(0.72 + inset * 0.7, 0.66, 1)
    for cells, strength in ((24, 0.035), (90, 0.02), (400, 0.014)):
        grain = rng.standard_normal((cells, cells)).astype(np.float32)
        shade += strength * cv2.resize(grain, inset.shape[::-1], interpolation=cv2.INTER_CUBIC)
    for bx, by, radius in level.boulders:
        from_shadow = np.hypot(x - bx - radius * 0.7, y - by + radius * 0.5)
        shade *= np.clip(from_shadow / radius - 0.5, 0.6, 1)
    sand = np.array([112, 158, 216], np.float32)
    picture = (shade[..., None] * sand).clip(0, 255).astype(np.uint8)
    for spot in rng.uniform(0, inset.shape[::-1], (900, 2)):
        size, tone = rng.uniform(0.06, 0.2) * px_per_unit, rng.uniform(0.8, 1.0)
        turns = np.linspace(0, math.tau, 6, endpoint=False) + rng.uniform(0, 0.7, 6)
        stone = spot + size * np.column_stack([1.3 * np.cos(turns), np.sin(turns)])
        colour = (112 * tone, 138 * tone, 178 * tone)
        cv2.fillPoly(picture, [(stone * 16).astype(np.int32)], colour, cv2.LINE_AA, 4)
    reach = np.hypot(x - level.portal[0], y - level.portal[1]) / PORTAL_RADIUS
    near = reach < 1.35
    stops = (0, 0.5, 0.98, 1.02, 1.25, 1.35)
    rings = (
        (255, 255, 235), (255, 190, 40), (170, 60, 20),
        (120, 105, 100), (80, 66, 66), (90, 125, 170),
    )  # fmt: skip
    picture[near] = np.column_stack([np.interp(reach[near], stops, c) for c in np.transpose(rings)])
    return picture


def cliffs(edge: np.ndarray) -> list[Face]:
    faces = []
    for (ax, ay), (bx, by) in zip(edge, np.roll(edge, -1, axis=0), strict=True):
        corners = np.array([(ax, ay, 0), (bx, by, 0), (bx, by, LAVA_Z), (ax, ay, LAVA_Z)])
        faces.append(_face(corners, (by - ay, ax - bx, 0), (62, 66, 98)))
    return faces


def rocks(level: Level, edge: np.ndarray) -> list[list[Face]]:
    """The level's boulders, and basalt columns that stand in the lava clear of the course."""
    rng = np.random.default_rng(len(level.route))
    found = [_column(x, y, r * 1.1, 0, r * 1.9, rng) for x, y, r in level.boulders]
    placed: list[tuple[float, float]] = []
    polygon = edge.astype(np.float32)
    for x, y in rng.uniform(edge.min(axis=0) - 8, edge.max(axis=0) + 8, (70, 2)).tolist():
        radius, top = rng.uniform(0.4, 0.95), rng.uniform(-0.3, 1.1)
        clear = all(cv2.pointPolygonTest(polygon, (x, y + d), True) < -1.3 for d in (0, 1.2))
        if clear and all(math.dist((x, y), other) > 4 for other in placed):
            placed.append((x, y))
            found.append(_column(x, y, radius, LAVA_Z, top, rng))
    return found


def _column(
    x: float, y: float, radius: float, foot_z: float, top_z: float, rng: np.random.Generator
) -> list[Face]:
    turns = np.linspace(0, math.tau, 6, endpoint=False) + rng.uniform(0, 1) + rng.uniform(0, 0.4, 6)
    ring = radius * np.column_stack([np.cos(turns), np.sin(turns), np.zeros(6)])
    foot = ring + np.array([x, y, foot_z])
    top = ring * 0.74 + np.array([x + rng.uniform(-0.1, 0.1), y, top_z])
    top[:, 2] += ring[:, :2] @ rng.uniform(-0.25, 0.25, 2)
    faces = []
    for i in range(6):
        corners = np.array([top[i - 1], top[i], foot[i], foot[i - 1]])
        normal = np.cross(corners[2] - corners[3], corners[1] - corners[2])
        faces.append(_face(corners, tuple(normal), (84, 78, 88)))
    lid = (top[:4], top[[3, 4, 5, 0]])
    return faces + [_face(half, (0, 0, 1), (112, 106, 110)) for half in lid]


def _face(corners: np.ndarray, normal: tuple[float, ...], colour: Colour) -> Face:
    nx, ny, nz = np.array(normal) / np.linalg.norm(normal)
    light = 0.75 - 0.38 * nx - 0.05 * ny + 0.3 * nz
    blue, green, red = (int(channel * light) for channel in colour)
    return Face(corners, (nx, ny, nz), (blue, green, red))

"""Draws the practice game's world in perspective, at any size."""

import math
from functools import lru_cache

import cv2
import numpy as np

from device_env.simulator.game import sprites, terrain
from device_env.simulator.game.levels import LEVELS, Level
from device_env.simulator.game.world import BALL_RADIUS, PORTAL_RADIUS, World

_PITCH = math.radians(50)
_DISTANCE = 11.5
_FOCAL = 1.3  # in screen heights
_LOOK_AHEAD = 0.5
_SHIFT = 4  # OpenCV takes polygon corners in sixteenths of a pixel


@lru_cache(maxsize=6)
def scene_for(level: int, width: int, height: int) -> "Scene":
    return Scene(LEVELS[level], width, height)


class Scene:
    """One level at one size. Building it is slow; drawing it is not."""

    def __init__(self, level: Level, width: int, height: int) -> None:
        self._size = (width, height)
        self._focal_px = _FOCAL * height
        # Smoothing and the glow on rocks cost more than a small picture can show.
        self._fine = height >= 300
        self._line = cv2.LINE_AA if self._fine else cv2.LINE_8
        self._lava = terrain.lava_phases(512 if self._fine else 160)
        self._px_per_unit = min(64, max(16, height // 11))
        self._ground = terrain.ground(level, self._px_per_unit)
        self._ground_origin = terrain.origin(level)
        edge = terrain.outline(level)
        self._edge = np.column_stack([edge, np.zeros(len(edge))])
        cliffs, rocks = terrain.cliffs(edge), terrain.rocks(level, edge)
        faces = cliffs + [face for rock in rocks for face in rock]
        self._cliff_count = len(cliffs)
        self._corners = np.array([face.corners for face in faces])
        self._normals = np.array([face.normal for face in faces])
        self._colours = [face.colour for face in faces]
        self._in_lava = self._corners[:, 3, 2] == terrain.LAVA_Z
        rock_ys = [rock[0].corners[:, 1].mean() for rock in rocks for _ in rock]
        self._ys = np.concatenate([self._corners[: len(cliffs), :, 1].mean(axis=1), rock_ys])
        self._far_first = np.argsort(-self._ys, kind="stable")

    def draw(self, world: World, time_s: float) -> np.ndarray:
        back, up = _DISTANCE * math.cos(_PITCH), _DISTANCE * math.sin(_PITCH)
        eye = np.array([world.camera_x, world.camera_y + _LOOK_AHEAD - back, up])
        camera = self._camera(eye)
        image = self._draw_lava(camera, eye, time_s)

        quads = self._project(camera, eye, self._corners)
        facing = np.einsum("ij,ij->i", eye - self._corners[:, 0], self._normals) > 0
        limit = np.array(self._size) << _SHIFT
        near, far = quads[:, 0], quads[:, 2]
        margin = limit[1] // 16
        within = (np.maximum(near, far) > -margin) & (np.minimum(near, far) < limit + margin)
        seen = facing & within[:, 0] & within[:, 1]
        order = self._far_first[seen[self._far_first]]
        behind_cliff = world.fate == "fail" and world.level.supports(world.x, world.y - 0.6)
        if behind_cliff:
            self._draw_ball(image, camera, world)
        for index in order[order < self._cliff_count].tolist():
            self._draw_face(image, quads[index], index)
        self._draw_ground(image, camera, self._project(camera, eye, self._edge))
        self._draw_portal(image, camera, world, time_s)

        things = [(self._ys[i], "rock", i) for i in order[order >= self._cliff_count].tolist()]
        things += [(spot[1], "diamond", i) for i, spot in enumerate(world.remaining)]
        things += [] if behind_cliff else [(world.y, "ball", 0)]
        for _, kind, index in sorted(things, key=lambda thing: -thing[0]):
            if kind == "rock":
                self._draw_face(image, quads[index], index)
            elif kind == "diamond":
                self._draw_diamond(image, camera, world.remaining[index], time_s)
            else:
                self._draw_ball(image, camera, world)
        return image

    def _camera(self, eye: np.ndarray) -> np.ndarray:
        """The 3x4 matrix from the world to pixels; its last row gives the depth."""
        sin, cos, focal = math.sin(_PITCH), math.cos(_PITCH), self._focal_px
        lens = np.array([[focal, 0, self._size[0] / 2], [0, focal, self._size[1] / 2], [0, 0, 1]])
        view = lens @ np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])
        return np.column_stack([view, -view @ eye])

    def _project(self, camera: np.ndarray, eye: np.ndarray, points: np.ndarray) -> np.ndarray:
        flat = points.reshape(-1, 3).copy()
        flat[:, 1] = np.maximum(flat[:, 1], eye[1])  # what lies behind the camera would wrap round
        seen = flat @ camera[:, :3].T + camera[:, 3]
        pixels = seen[:, :2] / seen[:, 2:] * (1 << _SHIFT)
        return pixels.astype(np.int32).reshape(*points.shape[:-1], 2)

    def _spot(self, camera: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
        """A point's pixel, and the pixels per world unit there."""
        u, v, depth = (camera @ (x, y, z, 1.0)).tolist()
        depth = max(depth, 4.0)
        return u / depth, v / depth, self._focal_px / depth

    def _draw_lava(self, camera: np.ndarray, eye: np.ndarray, time_s: float) -> np.ndarray:
        phase, blend = divmod(time_s * 1.6, 1)
        now, then = (self._lava[(int(phase) + i) % len(self._lava)] for i in (0, 1))
        tile = cv2.addWeighted(now, 1 - blend, then, blend, 0)
        # OpenCV wraps a border ten times slower than it reads a picture, so tile what is in view.
        corner = eye[:2] + np.array([-17, 3])
        x, y = corner - (corner - time_s * np.array([0.22, -0.13])) % terrain.LAVA_TILE
        step = terrain.LAVA_TILE / tile.shape[0]
        plane = np.array([[step, 0, x], [0, step, y], [0, 0, terrain.LAVA_Z], [0, 0, 1]])
        heat = cv2.warpPerspective(
            cv2.repeat(tile, 3, 4), camera @ plane, self._size, borderMode=cv2.BORDER_WRAP
        )
        return cv2.applyColorMap(heat, terrain.LAVA_PALETTE)

    def _draw_ground(self, image: np.ndarray, camera: np.ndarray, edge: np.ndarray) -> None:
        mask = np.zeros(image.shape[:2], np.uint8)
        cv2.fillPoly(mask, [edge], (255,), cv2.LINE_8, _SHIFT)
        left, top, width, height = cv2.boundingRect(mask)
        if not width:
            return
        step, (x, y) = 1 / self._px_per_unit, self._ground_origin
        plane = np.array([[step, 0, x], [0, step, y], [0, 0, 0], [0, 0, 1]])
        into_part = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]])
        smoothing = cv2.INTER_LINEAR if self._fine else cv2.INTER_NEAREST
        sand = cv2.warpPerspective(
            self._ground, into_part @ camera @ plane, (width, height), flags=smoothing
        )
        part = np.s_[top : top + height, left : left + width]
        cv2.copyTo(sand, mask[part], image[part])
        if self._fine:
            rim_px = 1 + self._size[1] // 700
            cv2.polylines(image, [edge], True, (78, 108, 160), rim_px, cv2.LINE_AA, _SHIFT)

    def _draw_face(self, image: np.ndarray, quad: np.ndarray, index: int) -> None:
        colour = self._colours[index]
        cv2.fillConvexPoly(image, quad, colour, self._line, _SHIFT)
        if self._fine and self._in_lava[index]:
            for share in np.linspace(0.5, 0.95, 10).tolist():
                foot = quad.copy()
                foot[:2] += ((quad[:1:-1] - quad[:2]) * share).astype(np.int32)
                heat = (2 * share - 0.9) ** 2
                glow = [c + (hot - c) * heat for c, hot in zip(colour, (20, 115, 250), strict=True)]
                cv2.fillConvexPoly(image, foot, glow, self._line, _SHIFT)

    def _draw_portal(
        self, image: np.ndarray, camera: np.ndarray, world: World, time_s: float
    ) -> None:
        x, y, scale = self._spot(camera, *world.level.portal, 0)
        if not -self._size[1] / 4 < y < self._size[1] * 1.5:
            return
        centre, colour = (round(x), round(y)), (255, 245, 200)
        for arm, share in enumerate((0.4, 0.62, 0.84)):
            radius, start = PORTAL_RADIUS * share * scale, time_s * (260 - 70 * arm) + 130 * arm
            axes, pen_px = (round(radius), round(radius * 0.72)), max(1, round(scale * 0.05))
            cv2.ellipse(image, centre, axes, 0, start, start + 150, colour, pen_px, self._line)
        sprites.beam(max(2, round(PORTAL_RADIUS * scale / 2) * 2)).put(image, x, y)

    def _draw_diamond(
        self, image: np.ndarray, camera: np.ndarray, spot: tuple[float, float], time_s: float
    ) -> None:
        x, y, scale = self._spot(camera, *spot, 0)
        if -scale < x < self._size[0] + scale and 0 < y < self._size[1] + scale:
            sprites.shadow(max(1, round(0.2 * scale))).put(image, x, y)
            x, y, scale = self._spot(camera, *spot, 0.7 + 0.08 * math.sin(3 * time_s + spot[0]))
            sprites.diamond(max(2, round(0.8 * scale)), int(time_s * 9) % 6).put(image, x, y)

    def _draw_ball(self, image: np.ndarray, camera: np.ndarray, world: World) -> None:
        if world.fate is None:
            x, y, scale = self._spot(camera, world.x + 0.12, world.y - 0.08, 0)
            sprites.shadow(round(BALL_RADIUS * scale)).put(image, x, y)
        x, y, scale = self._spot(camera, world.x, world.y, world.z + BALL_RADIUS)
        radius = round(BALL_RADIUS * scale * 2) / 2
        sprites.ball(radius).put(image, x, y)
        for offset in (0.0, 2.1, 4.2):  # marks that turn with the distance rolled
            across, along = world.x / BALL_RADIUS + offset, world.y / BALL_RADIUS + 2 * offset
            depth = math.cos(across) * math.cos(along)
            if depth > 0.35:
                u = x + 0.85 * radius * math.sin(across) * math.cos(along)
                v = y - 0.85 * radius * math.sin(along)
                centre, size = (round(u * 16), round(v * 16)), round(radius * depth * 4)
                cv2.circle(image, centre, size, (150, 130, 30), -1, cv2.LINE_AA, _SHIFT)

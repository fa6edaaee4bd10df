"""Makes digit masks from glyphs that were cut out of screens."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from device_env.common.pixels import resized
from device_env.profiles.games import Game
from device_env.vision.glyphs import Shape, tight

_STORED_PX = 64
_HOLES = {"0": (1, 2), "4": (0, 1), "6": (1,), "8": (2,), "9": (1,)}


def features(glyph: np.ndarray) -> np.ndarray:
    """Two glyphs are alike if the mean difference of these is small."""
    return cv2.resize(Shape.of(glyph).grid, (8, 12), interpolation=cv2.INTER_AREA).ravel()


def usual_holes(digit: str) -> tuple[int, ...]:
    """How many holes the digit has in nearly any font."""
    return _HOLES.get(digit, (0,))


def typical(glyphs: Sequence[np.ndarray]) -> np.ndarray:
    """One mask from several pictures of a digit, a few of which may be of something else."""
    points = np.array([features(glyph) for glyph in glyphs])
    centre = points[np.abs(points[:, None] - points).sum(axis=(1, 2)).argmin()]
    nearest = np.abs(points - centre).sum(axis=1).argsort()[: (len(glyphs) + 1) // 2]
    chosen = [glyphs[i] for i in nearest]
    width = _STORED_PX * float(np.mean([glyph.shape[1] / glyph.shape[0] for glyph in chosen]))
    mean = np.mean([resized(glyph, width, _STORED_PX) for glyph in chosen], axis=0)
    return tight((mean > 127) * np.uint8(255))


def with_masks(game: Game, font: str, masks: Mapping[str, np.ndarray]) -> Game:
    """A draft in which these digits are no longer missing or guessed."""
    spec = game.profile.fonts[font]
    lists = {
        key: [d for d in getattr(spec, key) if str(d) not in masks]
        for key in ("guessed", "withdrawn")
    }
    pictures = {game.mask_file(font, digit): mask for digit, mask in masks.items()}
    return game.draft({"fonts": {font: lists}}, pictures)


def guesses(masks: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Masks for unseen digits, from parts of seen ones, as most fonts build them.

    A guess is matched as strictly as any mask, so a poor one reads nothing.
    """
    have = dict(masks)
    for wanted, turned in (("9", "6"), ("6", "9")):
        if wanted not in have and turned in have:
            have[wanted] = np.ascontiguousarray(have[turned][::-1, ::-1])
    if (
        "5" not in have
        and (two := have.get("2")) is not None
        and np.mean(two != two[::-1, ::-1]) < 0.1
    ):
        have["5"] = np.ascontiguousarray(two[:, ::-1])  # a square font
    for wanted, upper, lower in (("8", "9", "6"), ("5", "6", "3")):
        if wanted not in have and upper in have and lower in have:
            height, width = have[upper].shape
            whole = (resized(have[lower], width, height) > 127) * np.uint8(255)
            whole[: height // 2] = have[upper][: height // 2]
            have[wanted] = whole
    return {digit: mask for digit, mask in have.items() if digit not in masks}

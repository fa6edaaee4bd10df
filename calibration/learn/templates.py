"""Cuts a screen's template out of the device's own picture of it."""

from collections.abc import Sequence

import cv2
import numpy as np

from device_env.common.geometry import Box, Rect, size_of
from device_env.common.pixels import Ink, zoomed
from device_env.profiles.games import Game
from device_env.profiles.profile import Template
from device_env.vision.marks import blobs_of
from device_env.vision.templates import TemplateMatcher

_STORED_UNIT_PX = 480
_INK_TOLERANCE = 40
_LEAST_LETTERS = 3


def cut_out(box: Box, area: np.ndarray) -> np.ndarray:
    picture = box.rect(size_of(area)).crop(area)
    return zoomed(picture, min(1.0, _STORED_UNIT_PX / min(size_of(area))))


def lettering_box(template: Template, area: np.ndarray) -> Box | None:
    """The template's box, or one like it within its reach, that holds lettering in its ink."""
    if template.ink is None:
        return None
    ink, size = Ink(template.ink), size_of(area)
    inside, with_border = (
        ink.mask(template.box.rect(size, margin).crop(area), _INK_TOLERANCE) for margin in (0, 0.04)
    )
    pixels = cv2.countNonZero(inside)
    if word := _word_near(template, ink, area):
        pad = 0.12 * word.size[1]
        edges = word.left - pad, word.top - pad, word.right + pad, word.bottom + pad
        found = Box.around(edges, size, template.box.anchor)
        if not np.allclose(found.edges, template.box.edges, atol=0.035):
            return found
    fills = 0.1 < pixels / inside.size < 0.7 and cv2.countNonZero(with_border) < 1.25 * pixels
    _, _, width, _ = cv2.boundingRect(inside)
    return template.box if word or (fills and width > 0.6 * inside.shape[1]) else None


def _word_near(template: Template, ink: Ink, area: np.ndarray) -> Rect | None:
    """A row of letters that would about fill the template's box."""
    width, height = template.box.rect(size_of(area)).size
    region = template.box.rect(size_of(area), template.reach)
    mask = ink.mask(region.crop(area), _INK_TOLERANCE)
    letters = [
        blob
        for blob in blobs_of(mask)
        if blob.whole and 0.4 < blob.mask.shape[0] / height < 1.1 and blob.mask.shape[1] < width / 2
    ]
    for first in letters:
        row = [b for b in letters if abs(b.bottom - first.bottom) < 0.3 * height]
        left, right = min(b.left for b in row), max(b.right for b in row)
        top, bottom = min(b.top for b in row), max(b.bottom for b in row)
        covered = sum(b.right - b.left for b in row) / (right - left)
        if len(row) >= _LEAST_LETTERS and covered > 0.5 and 0.8 < (right - left) / width < 1.1:
            return Rect(
                region.left + left, region.top + top, region.left + right, region.top + bottom
            )
    return None


def learn_screen(
    game: Game, name: str, area: np.ndarray, again: np.ndarray, others: Sequence[np.ndarray]
) -> Game | None:
    """Saves `area` as the screen `name`, if its template matches `again` and none of `others`."""
    given = game.profile.screens[name].template
    assert given is not None
    box = lettering_box(given, area) or given.box
    picture = cut_out(box, area)
    # The profile's ink is only a guess until the screen has been seen.
    for ink in dict.fromkeys((given.ink, None)):
        template = given.model_copy(update={"ink": ink, "box": box})
        matcher = TemplateMatcher(template, picture)
        if matcher.blank or matcher.score(again) < template.threshold:
            continue
        if all(matcher.score(other) < template.threshold - 0.1 for other in others):
            changes = {"screens": {name: {"template": template.model_dump()}}}
            return game.draft(changes, {template.image: picture}).save()
    return None

"""Learns the template of a screen from pictures of it, and of screens that are not it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from calibration.learn.labels import Example
from calibration.learn.layout import fit_layout
from calibration.learn.rows import bounds, ink_of, rows_in
from device_env.common.errors import InputError
from device_env.common.geometry import Box, Rect, size_of
from device_env.common.pictures import decode_picture, jpeg
from device_env.common.pixels import Ink, shrunk, zoomed
from device_env.profiles.games import Game
from device_env.profiles.profile import Template
from device_env.readings.ocr.marks import blobs_of
from device_env.vision.templates import TemplateMatcher

_MOST_GUESSES = 8
_LEAST_GAP = 0.2  # between the scores of its own screen and of the others
_THRESHOLDS = (0.6, 0.8)
_MOST_OTHERS = 30
_STORED_UNIT_PX = 480
_INK_TOLERANCE = 40
_LEAST_LETTERS = 3


@dataclass(frozen=True)
class _Trial:
    template: Template
    picture: np.ndarray
    own: float
    others: float


def add_screen(
    game: Game, name: str, own: Sequence[Example], others: Sequence[Example], any_shape: bool = True
) -> Game:
    """With `any_shape`, it is also looked for where it may be on screens of unseen shapes."""
    boxed = [example for example in own if example.screen in example.boxes]
    source = max(boxed or own, key=lambda example: min(example.size))
    others = others[:: len(others) // _MOST_OTHERS + 1]
    known = game.profile.screens.get(name)
    image = known.template.image if known and known.template else f"{name}.png"
    try_box = partial(_trials, image, source, own, others, any_shape)
    trials = try_box(source.boxes[source.screen], boxed=True) if boxed else []
    # Several screens may share the button that was boxed, and differ only in their titles.
    if not boxed or (any_shape and all(t.own - t.others < _LEAST_GAP for t in trials)):
        for rect in _titles(source):
            trials += try_box(rect, boxed=False)
    if not trials:
        raise InputError(
            f"No lettering or shape was found that marks the '{name}' screen. Give a box around "
            "its title or its button."
        )
    # Among those that do about as well, the first is the largest, and compares by colour alone.
    widest = max(trial.own - trial.others for trial in trials)
    best = next(trial for trial in trials if trial.own - trial.others > widest - 0.15)
    if best.own - best.others < _LEAST_GAP:
        raise InputError(
            f"Nothing sets the '{name}' screen apart: its own pictures score {best.own:.2f}, and "
            f"others {best.others:.2f}. Check the labels, or give a box around something that all "
            "of its pictures show, and no others."
        )
    threshold = np.clip((best.own + best.others) / 2, *_THRESHOLDS)
    threshold = np.clip(threshold, best.others + _LEAST_GAP / 2, best.own - _LEAST_GAP / 2)
    template = best.template.model_dump() | {"threshold": round(float(threshold), 2)}
    return game.draft({"screens": {name: {"template": template}}}, {image: best.picture})


def recapture(
    game: Game, name: str, area: np.ndarray, again: np.ndarray, others: Sequence[np.ndarray]
) -> Game | None:
    """A draft with the screen's template cut from `area`, if it matches `again` and no `others`."""
    given = game.profile.screens[name].template
    assert given is not None
    box = lettering_box(given, area) or given.box
    picture = _cut_out(box, area)
    # The profile's ink is only a guess until the screen has been seen.
    for ink in dict.fromkeys((given.ink, None)):
        template = given.model_copy(update={"ink": ink, "box": box})
        matcher = TemplateMatcher(template, picture)
        if matcher.blank or matcher.score(again) < template.threshold:
            continue
        if all(matcher.score(other) < template.threshold - 0.1 for other in others):
            changes = {"screens": {name: {"template": template.model_dump()}}}
            return game.draft(changes, {template.image: picture})
    return None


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


def _cut_out(box: Box, area: np.ndarray) -> np.ndarray:
    picture = box.rect(size_of(area)).crop(area)
    return zoomed(picture, min(1.0, _STORED_UNIT_PX / min(size_of(area))))


def _word_near(template: Template, ink: Ink, area: np.ndarray) -> Rect | None:
    """A row of letters that would about fill the template's box."""
    width, height = template.box.rect(size_of(area)).size
    region = template.box.rect(size_of(area), template.reach)
    mask = ink.mask(region.crop(area), _INK_TOLERANCE)
    blobs = (blob for blob in blobs_of(mask) if blob.whole and blob.mask.shape[1] < width / 2)
    letters = [blob for blob in blobs if 0.4 < blob.mask.shape[0] / height < 1.1]
    for first in letters:
        row = [b for b in letters if abs(b.bottom - first.bottom) < 0.3 * height]
        left, top, right, bottom = bounds(row)
        covered = sum(b.right - b.left for b in row) / (right - left)
        if len(row) >= _LEAST_LETTERS and covered > 0.5 and 0.8 < (right - left) / width < 1.1:
            x, y = region[:2]
            return Rect(x + left, y + top, x + right, y + bottom)
    return None


def _titles(example: Example) -> list[Rect]:
    """Its largest lettering that is not just a number's few glyphs."""
    rows = [row for row in rows_in(example.area) if len(row.glyphs) >= _LEAST_LETTERS]
    rects: list[Rect] = []
    for row in sorted(rows, key=lambda row: -row.rect.size[0] * row.glyph_height):
        left, top, right, bottom = row.rect
        if not any(rect.holds(((left + right) / 2, (top + bottom) / 2)) for rect in rects):
            pad = round(0.2 * row.glyph_height)
            rects.append(Rect(max(left - pad, 0), max(top - pad, 0), right + pad, bottom + pad))
    return rects[:_MOST_GUESSES]


def _trials(
    image: str, source: Example, own: Sequence[Example], others: Sequence[Example],
    any_shape: bool, rect: Rect, boxed: bool,
) -> list[_Trial]:  # fmt: skip
    first = fit_layout([(rect, source.size)]).box()
    picture = _cut_out(first, source.area)
    words = [row for row in rows_in(source.area, rect) if row.glyph_height > 0.5 * rect.size[1]]
    word = max(words, key=lambda row: (len(row.glyphs), row.steadiness), default=None)
    trials = []
    for ink in [ink_of([word]), None] if word and len(word.glyphs) >= _LEAST_LETTERS else [None]:
        loose = Template(image=image, box=first, ink=ink, threshold=0.6, reach=(0.35, 0.35))
        if (matcher := TemplateMatcher(loose, picture)).blank:
            continue
        given = [e.boxes.get(e.screen) if boxed else None for e in own]
        found = zip(given, own, strict=True)
        layout = fit_layout([(at or _found(matcher, loose.box, e), e.size) for at, e in found])
        # The box is the picture's own, so that it is compared at its own size.
        box = Box.around(rect, source.size, layout.anchor)
        centres = (layout.edges[:, :2] + layout.edges[:, 2:]) / 2
        strays = np.abs(centres - np.add(box.edges[:2], box.edges[2:]) / 2).max(axis=0)
        x, y = np.round(0.06 + np.maximum(strays, np.multiply(layout.doubt, any_shape)), 2).tolist()
        template = loose.model_copy(update={"box": box, "reach": (x, y)})
        matcher = TemplateMatcher(template, picture)
        worst = min(matcher.score(area) for e in own for area in (e.area, degraded(e.area)))
        negatives = [matcher.score(example.area) for example in others]
        if (mirrored := matcher.score(_mirrored(source.area, rect))) < 0.85:  # unless symmetrical
            negatives.append(mirrored)
        trials.append(_Trial(template, picture, worst, max(negatives, default=0)))
    return trials


def _found(matcher: TemplateMatcher, box: Box, example: Example) -> Rect:
    shift = np.tile(matcher.find(example.area).shift, 2) * min(example.size)
    return Rect(*np.add(box.rect(example.size), shift).round().astype(int).tolist())


def degraded(area: np.ndarray) -> np.ndarray:
    """As a video stream would show it."""
    decoded = decode_picture(jpeg(shrunk(area, 360), 50))
    assert decoded is not None
    return decoded


def _mirrored(area: np.ndarray, rect: Rect) -> np.ndarray:
    """A look-alike: the same screen with what the box holds turned round."""
    mirrored = area.copy()
    rect.crop(mirrored)[:] = rect.crop(area)[:, ::-1]
    return mirrored

"""Learns the template of a screen from pictures of it, and of screens that are not it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.learn.layout import fit_layout
from calibration.learn.templates import cut_out
from calibration.learn.text import ink_of, rows_in
from calibration.sources.sheet import Example
from device_env.common.errors import InputError
from device_env.common.geometry import Box, Rect
from device_env.common.pictures import decode_picture, jpeg
from device_env.common.pixels import shrunk
from device_env.profiles.games import Game
from device_env.profiles.profile import Template
from device_env.vision.templates import TemplateMatcher

_MOST_GUESSES = 8
_LEAST_GAP = 0.2  # between the scores of its own screen and of the others
_THRESHOLDS = (0.6, 0.8)
_MOST_OTHERS = 30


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
    boxed = [example for example in own if name in example.boxes]
    source = max(boxed or own, key=lambda example: min(example.size))
    others = others[:: len(others) // _MOST_OTHERS + 1]
    image = (
        screen.template.image
        if (screen := game.profile.screens.get(name)) and screen.template
        else f"{name}.png"
    )
    trials = (
        _trials(image, source, source.boxes[name], own, others, any_shape, name) if boxed else []
    )
    # Several screens may share the button that was boxed, and differ only in their titles.
    if not boxed or (any_shape and all(t.own - t.others < _LEAST_GAP for t in trials)):
        for rect in _titles(source):
            trials += _trials(image, source, rect, own, others, any_shape, "")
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


def _titles(example: Example) -> list[Rect]:
    """Its largest lettering that is not just a number's few glyphs."""
    rows = [row for row in rows_in(example.area) if len(row.glyphs) >= 3 and row.steadiness > 1]
    rects: list[Rect] = []
    for row in sorted(rows, key=lambda row: -row.rect.size[0] * row.glyph_height):
        left, top, right, bottom = row.rect
        if not any(rect.holds(((left + right) / 2, (top + bottom) / 2)) for rect in rects):
            pad = round(0.2 * row.glyph_height)
            rects.append(Rect(max(left - pad, 0), max(top - pad, 0), right + pad, bottom + pad))
    return rects[:_MOST_GUESSES]


def _trials(
    image: str, source: Example, rect: Rect, own: Sequence[Example], others: Sequence[Example],
    any_shape: bool, name: str,
) -> list[_Trial]:  # fmt: skip
    first = fit_layout([(rect, source.size)])
    picture = cut_out(first.box(), source.area)
    words = [row for row in rows_in(source.area, rect) if row.glyph_height > 0.5 * rect.size[1]]
    word = max(words, key=lambda row: (len(row.glyphs), row.steadiness), default=None)
    trials = []
    for ink in [ink_of([word]), None] if word and len(word.glyphs) >= 3 else [None]:
        loose = Template(image=image, box=first.box(), ink=ink, threshold=0.6, reach=(0.35, 0.35))
        if (matcher := TemplateMatcher(loose, picture)).blank:
            continue
        layout = fit_layout(
            [(e.boxes.get(name) or _found(matcher, loose.box, e), e.size) for e in own]
        )
        # The box is the picture's own, so that it is compared at its own size.
        box = Box.around(rect, source.size, layout.anchor)
        centres = (layout.edges[:, :2] + layout.edges[:, 2:]) / 2
        strays = np.abs(centres - np.add(box.edges[:2], box.edges[2:]) / 2).max(axis=0)
        x, y = np.round(0.06 + np.maximum(strays, np.multiply(layout.doubt, any_shape)), 2).tolist()
        template = loose.model_copy(update={"box": box, "reach": (x, y)})
        matcher = TemplateMatcher(template, picture)
        worst = min(matcher.score(area) for e in own for area in (e.area, _degraded(e.area)))
        rivals = [matcher.score(example.area) for example in others]
        if (twin := matcher.score(_other_words(source.area, rect))) < 0.85:  # unless symmetrical
            rivals.append(twin)
        trials.append(_Trial(template, picture, worst, max(rivals, default=0)))
    return trials


def _found(matcher: TemplateMatcher, box: Box, example: Example) -> Rect:
    shift = np.tile(matcher.find(example.area).shift, 2) * min(example.size)
    return Rect(*np.add(box.rect(example.size), shift).round().astype(int).tolist())


def _degraded(area: np.ndarray) -> np.ndarray:
    """As a video stream would show it."""
    decoded = decode_picture(jpeg(shrunk(area, 360), 50))
    assert decoded is not None
    return decoded


def _other_words(area: np.ndarray, rect: Rect) -> np.ndarray:
    """A look-alike: the same screen with what the box holds turned round."""
    twin = area.copy()
    rect.crop(twin)[:] = rect.crop(area)[:, ::-1]
    return twin

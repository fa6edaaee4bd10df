"""Works out a line's settings from the pictures in which its number was found."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, cast

import numpy as np

from calibration.learn.labels import Example
from calibration.learn.layout import fit_layout
from calibration.learn.text.spotting import words_in
from device_env.common.geometry import Box, Rect
from device_env.common.pixels import colour_name
from device_env.readings.notation import CLOCK, MULTIPLIERS
from device_env.readings.text.context import Decoded
from device_env.readings.text.line import TextLine
from device_env.readings.text.segments import Number
from device_env.readings.text.strip import HEIGHT, MARGIN, place_of

Sightings = list[tuple[Example, Decoded]]

_KEPT = {"kind", "format", "ink", "contrast", "slant", "outlined"}


def line_settings(spec: TextLine, found: Sightings, unit: str) -> dict[str, Any]:
    """Where the number is, and how it is drawn. `unit` is any that a label has shown to be one."""
    box, numbers = _box(found), [decoded.number for _, decoded in found]
    stray = max(abs(place_of(box, e.size).top - d.place.top) / min(e.size) for e, d in found)
    moves = stray > 0.3 * (box.edges[3] - box.edges[1])
    return spec.model_dump(include=_KEPT) | {
        "box": box.model_dump(),
        "pitch": _pitch(numbers),
        "unit": unit or _unit(*found[0]),
        "crowded": any(number.crowded for number in numbers) or _has_a_neighbour(*found[0]),
        "icons": [side for side in ("left", "right") if _has_icon(side, found)],
        "reach": (0, round(stray + 0.01, 2) if moves else 0),
        "plain": not spec.outlined and any(_is_plain(decoded) for _, decoded in found),
        "shapes": sorted({round(example.size[0] / example.size[1], 2) for example, _ in found}),
    }


def requirements(names: Sequence[str], found: Sightings) -> dict[str, Any]:
    """What all the pictures have in common, which any reading must then have too."""
    numbers = [decoded.number for _, decoded in found]
    columns = zip(*(number.text.split("/") for number in numbers), strict=True)
    padded = {len(n.text) for n in numbers if n.text.isdigit() and n.text[0] == "0"}
    width = min(len(number.text) for number in numbers)
    return {
        "format": line_format(names, [_form(texts) for texts in columns]),
        "digits": width if padded == {width} and width > 2 else 1,
        "behind": colour_name(np.median([decoded.behind for _, decoded in found], axis=0)),
    }


def line_format(names: Sequence[str], forms: Sequence[str]) -> str:
    fields = zip(names, forms, strict=True)
    return " / ".join(f"{{{name}:{form}}}" if form else f"{{{name}}}" for name, form in fields)


def _box(found: Sightings) -> Box:
    """As wide as all of them, and on their usual rows."""
    layout = fit_layout([(cast(Rect, decoded.place), example.size) for example, decoded in found])
    top, bottom = np.median(layout.edges[:, 1::2], axis=0)
    edges = np.array([layout.edges[:, 0].min(), top, layout.edges[:, 2].max(), bottom])
    edges[2:] = np.maximum(edges[2:], edges[:2] + 0.006)
    return Box(anchor=layout.anchor, edges=edges.round(4).tolist())


def _pitch(numbers: Sequence[Number]) -> float | None:
    pairs = (pair for number in numbers for pair in pairwise(number.segments))
    apart = [b.middle - a.middle for a, b in pairs if a.label.isdigit() and b.label.isdigit()]
    return max(round(float(np.percentile(apart, 40)) / HEIGHT, 2), 0.21) if apart else None


def _has_icon(side: str, found: Sightings) -> bool:
    """Whether something high, of the digits' own colour, stands on that side in most pictures."""
    shown = []
    for _, decoded in found:
        start = decoded.number.left - 1.3 * HEIGHT if side == "left" else decoded.number.right + 2
        columns = slice(max(round(start), 0), max(round(start + 1.3 * HEIGHT) - 2, 1))
        part = decoded.inked.shares[MARGIN:-MARGIN, columns] if decoded.inked else np.zeros((0, 0))
        shown.append(part.size > 0 and np.mean(part.max(axis=1) > 0.6) > 0.9)
    return len(shown) > 1 and sum(shown) > 0.8 * len(shown)


def _has_a_neighbour(example: Example, found: Decoded) -> bool:
    """Whether another number stands on its line, so near that the two may grow together."""
    place = found.place
    middle = (place.top + place.bottom) / 2
    words = (word for word in words_in(example) if word.rect.top < middle < word.rect.bottom)
    digits = (char.x for word in words for char in word.chars if char.text.isdigit())
    return any(1.5 < max(place.left - x, x - place.right) / place.height < 4.5 for x in digits)


def _is_plain(found: Decoded) -> bool:
    inked = found.inked and replace(found.inked, plain=True)
    return bool(inked and not inked.is_covered(found.number.left, found.number.right))


def _unit(example: Example, found: Decoded) -> str:
    """The letter after the number, unless it multiplies it."""
    place, number = found.place, found.number
    if number.text[-1] in MULTIPLIERS or not any(s.left > number.left for s in number.beside):
        return ""
    middle = (place.top + place.bottom) / 2
    chars = (c for w in words_in(example) if w.rect.top < middle < w.rect.bottom for c in w.chars)
    after = (char.text for char in chars if 0 < char.x - place.right < 1.2 * place.height)
    return "".join(filter(str.isalpha, after))


def _form(texts: Sequence[str]) -> str:
    if any(":" in text for text in texts):
        return CLOCK
    pointed = all("," in text and text[-1].isdigit() for text in texts)
    places = {len(text.rpartition(",")[2]) for text in texts}
    return f".{places.pop()}f" if pointed and places in ({1}, {2}) else ""

"""Learns a line of numbers from pictures of it: its place, form, colour and digits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from calibration.learn.layout import fit_layout
from calibration.learn.locate import Place, locate
from calibration.learn.masks import guesses, typical, usual_holes, with_masks
from calibration.learn.text import ink_of, rows_in
from calibration.sources.sheet import Example
from device_env.common.errors import InputError
from device_env.common.pixels import Ink
from device_env.profiles.games import Game
from device_env.profiles.profile import CLOCK, NumberLine
from device_env.reward import Values
from device_env.vision.glyphs import DIGITS, DigitMasks, Shape, standard
from device_env.vision.numbers import LineReader, value_of
from device_env.vision.reader import Reader, load_masks

Labelled = Sequence[tuple[Example, Mapping[str, str]]]  # each picture, and its text by value's name

_SPARE_DIGITS = 3
_TOLERANCES = (26, 45, None)  # the tightest that reads every example is kept


def form_of(texts: Sequence[str]) -> str:
    """A spreadsheet drops the .0 of some rows, or adds it to all."""
    if any(":" in text for text in texts):
        return CLOCK
    places = max(len(text.partition(".")[2]) for text in texts)
    return f".{places}f" if places else ""


def shown(text: str, form: str) -> str:
    """The label in that form, with any leading zeros that it was typed with."""
    if form == CLOCK:
        return "{}:{:02}".format(*divmod(round(value_of(text)), 60))
    zeros = len(text.partition(".")[0])
    whole, point, places = f"{value_of(text):{form or '.0f'}}".partition(".")
    return whole.zfill(zeros) + point + places


def find_line(names: Sequence[str], labelled: Labelled) -> tuple[Place, str] | None:
    """Where these values stand in one line, and its format. Raises if several places would do."""
    exact = [form_of([texts[name] for _, texts in labelled]) for name in names]
    whole = all(value_of(text) % 1 == 0 for _, texts in labelled for text in texts.values())
    rows = [rows_in(example.area, example.boxes.get(names[0])) for example, _ in labelled]
    found = []
    for forms in dict.fromkeys(
        [tuple(exact), tuple("" if whole and f != CLOCK else f for f in exact)]
    ):
        labels = ["/".join(map(shown, (texts[n] for n in names), forms)) for _, texts in labelled]
        fields = " / ".join(
            f"{{{n}:{f}}}" if f else f"{{{n}}}" for n, f in zip(names, forms, strict=True)
        )
        pictures = [example for example, _ in labelled]
        found += [
            (place, fields) for place in locate(list(zip(pictures, labels, rows, strict=True)))
        ]
    found.sort(key=lambda pair: -pair[0].fit)
    rivals = [p for p, fields in found if fields == found[0][1] and p.fit > 0.95 * found[0][0].fit]
    if len(rivals) > 1 and not any(names[0] in example.boxes for example, _ in labelled):
        raise InputError(
            f"Several places could be '{names[0]}'. Add pictures in which it has other "
            f"values, or a column box_{names[0]} with its left, top, right and bottom."
        )
    return found[0] if found else None


def add_line(
    game: Game, name: str, place: Place, fields: str, labelled: Labelled, live: bool = False
) -> Game:
    """Unless the user marked it `live`, the box also covers screens of unseen shapes."""
    detections = place.detections
    height = float(np.median([s.row.glyph_height / min(s.example.size) for s in detections]))
    layout = fit_layout([(s.row.rect, s.example.size) for s in detections])
    ink = ink_of([s.row for s in detections])
    font = _font_for(game, name, ink)
    fonts: list[dict[str, Any]] = [{}]
    if _only_user(game, font, name):
        known = game.profile.fonts.get(font)
        folders = ("digits", f"digits-{font}", *(f"digits-{font}-{n}" for n in range(2, 99)))
        used = {other.folder for other in game.profile.fonts.values()}
        free = (
            f
            for f in folders
            if f not in used and all(game.picture(f"{f}/{d}.png") is None for d in DIGITS)
        )
        folder = known.folder if known else next(free)
        fonts = [{font: {"folder": folder, "ink": ink, "tolerance": t}} for t in _TOLERANCES]
    lefts, rights = layout.edges[:, 0], layout.edges[:, 2]
    left_aligned = np.ptp(lefts) < 0.3 * height < np.ptp(rights)
    right_aligned = np.ptp(rights) < 0.3 * height < np.ptp(lefts)
    room = _SPARE_DIGITS * height
    sides = [(0.3 * height if left_aligned else room, 0.7 * height if right_aligned else room)]
    if _icon_before(place, Ink(ink)):
        sides = []
    sides += [(0.1 * height, room), (room, 0.7 * height), (0.1 * height, 0.7 * height)]
    drafts = []
    doubts = dict.fromkeys([(0, 0) if live else layout.doubt, (0, 0)])
    for new_font, (across, down), (before, after) in product(fonts, doubts, sides):
        slack = 0.25 * height + down
        box = layout.box((before + across, slack, after + across, slack)).model_dump()
        line = {"box": box, "format": fields, "height": round(height, 4), "font": font}
        draft = game.draft({"fonts": new_font, "numbers": {name: line}})
        drafts.append(add_digits(draft, name, labelled, insist=live))
        if not misreadings(drafts[-1], name, labelled):
            return drafts[-1]
    return min(drafts, key=lambda draft: len(misreadings(draft, name, labelled)))


def add_digits(game: Game, name: str, labelled: Labelled, insist: bool = False) -> Game:
    """Cuts masks for the digits that the font lacks, or no longer reads. It guesses at the rest.

    A glyph that is known as another digit is taken for a slip in the label, unless `insist`.
    """
    line = game.profile.numbers[name]
    font, masks = game.profile.fonts[line.font], load_masks(game, line.font)
    masks = {digit: mask for digit, mask in masks.items() if int(digit) not in font.guessed}
    known, cutter = DigitMasks(masks), LineReader(line, font, DigitMasks({}))
    piles = defaultdict(list)
    for example, texts in labelled:
        digits = "".join(filter(str.isdigit, _text(line, texts)))
        marks = cutter.glyphs(example.area, len(digits))
        for digit, mark in zip(digits.zfill(len(marks)), marks, strict=False):
            piles[digit].append(mark.mask)
    fresh, withdrawn = {}, set(font.withdrawn)
    for digit, pile in piles.items():
        glyph = standard(mask := typical(pile))
        taken_for = known.identify(glyph)
        too_open = len(pile) == 1 and len(Shape.of(glyph).holes) > max(usual_holes(digit))
        if taken_for is None and not too_open:
            fresh[digit] = mask
        elif insist and taken_for not in (None, digit) and not too_open:
            fresh[digit] = mask
            withdrawn.add(int(str(taken_for)))
    masks = {digit: mask for digit, mask in masks.items() if int(digit) not in withdrawn}
    guessed = guesses(masks | fresh)
    lost = sorted(withdrawn | set(font.guessed))
    game = with_masks(
        game.draft({"fonts": {line.font: {"withdrawn": lost}}}), line.font, fresh | guessed
    )
    return game.draft({"fonts": {line.font: {"guessed": sorted(map(int, guessed))}}})


def misreadings(game: Game, name: str, labelled: Labelled) -> list[str]:
    reader = Reader(game).lines[name]
    return [
        fault
        for example, texts in labelled
        for fault in disagreements(example, texts, reader.read(example.area).values)
    ]


def disagreements(example: Example, texts: Mapping[str, str], values: Values) -> list[str]:
    wrong = []
    for field, text in texts.items():
        if (value := values[field]) != value_of(text):
            read = "cannot be read" if value is None else f"reads as {value:g}"
            wrong.append(f"{example.source}: {field} is labelled {text}, but {read}")
    return wrong


def _icon_before(place: Place, ink: Ink) -> bool:
    """Whether something in the digits' own colour stands just to their left."""
    shares = []
    for detection in place.detections:
        (left, top, _, bottom), height = detection.row.rect, round(detection.row.glyph_height)
        strip = detection.example.area[top:bottom, max(left - 2 * height, 0) : max(left - 2, 1)]
        shares.append(np.mean(ink.mask(strip, 30) > 0))
    return bool(np.median(shares) > 0.03)


def _text(line: NumberLine, texts: Mapping[str, str]) -> str:
    return "/".join(shown(texts[name], form) for name, form in line.fields.items())


def _font_for(game: Game, name: str, ink: str | tuple[str, str]) -> str:
    """Numbers of one colour are taken to share a font."""
    profile = game.profile
    if name in profile.numbers:
        return profile.numbers[name].font
    middle = Ink(ink).middle[None, None]
    alike = (n for n, font in profile.fonts.items() if Ink(font.ink).distance(middle).max() < 20)
    return next(alike, name if profile.fonts else "hud")


def _only_user(game: Game, font: str, name: str) -> bool:
    return all(other == name for other, line in game.profile.numbers.items() if line.font == font)

"""Learns a font's digit masks from glyphs that were cut out of screens."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from calibration.learn.labels import Labelled, shown
from device_env.common.pixels import resized
from device_env.profiles.games import Game
from device_env.readings.digits import DigitLine, LineReader
from device_env.readings.ocr.glyphs import DIGITS, DigitMasks, Shape, standard, tight
from device_env.vision.reader import load_masks

_STORED_PX = 64
_MOST_MISFITS = 1
_HOLES = {"0": (1, 2), "4": (0, 1), "6": (1,), "8": (2,), "9": (1,)}


def digit_lines(game: Game) -> dict[str, DigitLine]:
    return {n: line for n, line in game.profile.numbers.items() if isinstance(line, DigitLine)}


def line_reader(game: Game, line: DigitLine) -> LineReader:
    return LineReader(line, game.profile.fonts[line.font], DigitMasks(load_masks(game, line.font)))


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
    lists = {"guessed": spec.guessed, "withdrawn": spec.withdrawn}
    left = {key: [d for d in digits if str(d) not in masks] for key, digits in lists.items()}
    pictures = {spec.mask_file(digit): mask for digit, mask in masks.items()}
    return game.draft({"fonts": {font: left}}, pictures)


def guesses(masks: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Masks for unseen digits, from parts of seen ones, as most fonts build them.

    A guess is matched as strictly as any mask, so a poor one reads nothing.
    """
    have = dict(masks)
    for wanted, turned in (("9", "6"), ("6", "9")):
        if wanted not in have and turned in have:
            have[wanted] = np.ascontiguousarray(have[turned][::-1, ::-1])
    two = have.get("2")
    if "5" not in have and two is not None and np.mean(two != two[::-1, ::-1]) < 0.1:
        have["5"] = np.ascontiguousarray(two[:, ::-1])  # a square font
    for wanted, upper, lower in (("8", "9", "6"), ("5", "6", "3")):
        if wanted not in have and upper in have and lower in have:
            height, width = have[upper].shape
            whole = (resized(have[lower], width, height) > 127) * np.uint8(255)
            whole[: height // 2] = have[upper][: height // 2]
            have[wanted] = whole
    return {digit: mask for digit, mask in have.items() if digit not in masks}


def add_digits(game: Game, name: str, labelled: Labelled, insist: bool = False) -> Game:
    """Cuts masks for the digits that the font lacks, or no longer reads. It guesses at the rest.

    A glyph that is known as another digit is taken for a mistake in the label, unless `insist`.
    """
    line = digit_lines(game)[name]
    font, masks = game.profile.fonts[line.font], load_masks(game, line.font)
    masks = {digit: mask for digit, mask in masks.items() if int(digit) not in font.guessed}
    known, segmenter = DigitMasks(masks), LineReader(line, font, DigitMasks({}))
    samples = defaultdict(list)
    for example, texts in labelled:
        label = "".join(shown(texts[value], form) for value, form in line.fields.items())
        digits = "".join(filter(str.isdigit, label))
        marks = segmenter.glyphs(example.area, len(digits))
        for digit, mark in zip(digits.zfill(len(marks)), marks, strict=False):
            samples[digit].append(mark.mask)
    fresh, withdrawn = {}, set(font.withdrawn)
    for digit, glyphs in samples.items():
        glyph = standard(mask := typical(glyphs))
        taken_for = known.identify(glyph)
        too_open = len(glyphs) == 1 and len(Shape.of(glyph).holes) > max(usual_holes(digit))
        if taken_for is None and not too_open:
            fresh[digit] = mask
        elif insist and taken_for not in (None, digit) and not too_open:
            fresh[digit] = mask
            withdrawn.add(int(str(taken_for)))
    masks = {digit: mask for digit, mask in masks.items() if int(digit) not in withdrawn}
    guessed = guesses(masks | fresh)
    lost = sorted(withdrawn | set(font.guessed))
    game = game.draft({"fonts": {line.font: {"withdrawn": lost}}})
    game = with_masks(game, line.font, fresh | guessed)
    return game.draft({"fonts": {line.font: {"guessed": sorted(map(int, guessed))}}})


def wanted_digits(game: Game, font: str) -> list[str]:
    """Those that have no mask, or only a guess."""
    masks, guessed = load_masks(game, font), game.profile.fonts[font].guessed
    return [digit for digit in DIGITS if digit not in masks or int(digit) in guessed]


def with_all_digits(game: Game, font: str, masks: Mapping[str, np.ndarray]) -> Game:
    """A draft. The masks that the font has stay, unless the game has changed its font."""
    misfits = len(denied_digits(game, font, masks))
    fresh = DIGITS if misfits > _MOST_MISFITS else wanted_digits(game, font)
    return with_masks(game, font, {digit: masks[digit] for digit in fresh})


def denied_digits(game: Game, font: str, masks: Mapping[str, np.ndarray]) -> list[str]:
    """Those that the font has a mask for, and yet does not read in `masks`, which are right."""
    known, wanted = DigitMasks(load_masks(game, font)), wanted_digits(game, font)
    return [d for d in DIGITS if d not in wanted and known.identify(standard(masks[d])) != d]


def distinct(glyphs: list[np.ndarray]) -> list[np.ndarray]:
    """A typical glyph of each shape, the commonest shape first: scenery seldom repeats."""
    groups: dict[DigitMasks, list[np.ndarray]] = {}
    for glyph in glyphs:
        known = next((masks for masks in groups if masks.identify(glyph)), None)
        groups.setdefault(known or DigitMasks({"0": glyph}), []).append(glyph)
    return [standard(typical(alike)) for alike in sorted(groups.values(), key=len, reverse=True)]

"""The reader: a picture of the game area in, the screen's name and its numbers out."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from device_env.common.errors import InputError
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.vision.glyphs import DIGITS, DigitMasks
from device_env.vision.numbers import LineReader, LineReading
from device_env.vision.templates import TemplateMatcher


@dataclass(frozen=True)
class Reading:
    """`values` has every number of the profile, None where it could not be read.

    `seen` is the profile's own name for the screen, which `screen` differs from if it counts as
    another. Its template lies `shift` units from its box.
    """

    screen: str
    values: dict[str, float | None]
    scores: dict[str, float] = field(default_factory=dict)
    seen: str = UNKNOWN
    shift: tuple[float, float] = (0, 0)
    lines: dict[str, LineReading] = field(default_factory=dict, compare=False, repr=False)


class Reader:
    """Holds no state between frames: the same picture always reads the same."""

    def __init__(self, game: Game) -> None:
        self._profile = profile = game.profile
        self._matchers: dict[str, tuple[TemplateMatcher, float]] = {}
        for name, screen in profile.screens.items():
            if screen.template and (image := game.picture(screen.template.image)) is not None:
                matcher = TemplateMatcher(screen.template, image)
                if matcher.blank:
                    raise InputError(
                        f"The template {screen.template.image} of '{game.name}' is blank, or has "
                        "none of its ink colour. Delete it and run calibrate, or correct 'ink'."
                    )
                self._matchers[name] = (matcher, screen.template.threshold)
        self.fonts = {name: DigitMasks(load_masks(game, name)) for name in profile.fonts}
        self.lines = {
            name: LineReader(line, profile.fonts[line.font], self.fonts[line.font])
            for name, line in profile.numbers.items()
        }

    def knows(self, screen: str) -> bool:
        return self.has_template(screen) or bool(self._profile.screens[screen].shows)

    def has_template(self, screen: str) -> bool:
        return screen in self._matchers

    def missing_screens(self) -> list[str]:
        return [name for name in self._profile.screens if not self.knows(name)]

    def missing_digits(self, font: str) -> list[str]:
        return [digit for digit in DIGITS if digit not in self.fonts[font].digits]

    def read(self, area: np.ndarray) -> Reading:
        matches = {name: matcher.find(area) for name, (matcher, _) in self._matchers.items()}
        scores = {name: match.score for name, match in matches.items()}
        matched = [name for name, (_, least) in self._matchers.items() if scores[name] >= least]
        # A menu can leave the HUD showing, so any other screen outranks playing.
        seen = max(matched, key=lambda name: (name != PLAYING, scores[name]), default=UNKNOWN)
        shift = matches[seen].shift if matched else (0, 0)
        lines = {name: line.read(area) for name, line in self.lines.items()}
        values = {name: value for line in lines.values() for name, value in line.values.items()}
        screens = self._profile.screens
        if seen == UNKNOWN:
            shown = [n for n, s in screens.items() if any(lines[line].present for line in s.shows)]
            seen = max(shown, key=lambda name: name != PLAYING, default=UNKNOWN)
        if seen == UNKNOWN:
            return Reading(UNKNOWN, dict.fromkeys(values), scores, lines=lines)
        return Reading(screens[seen].counts_as or seen, values, scores, seen, shift, lines)


def load_masks(game: Game, font: str) -> dict[str, np.ndarray]:
    masks = {}
    for digit in DIGITS:
        if int(digit) in game.profile.fonts[font].withdrawn:
            continue
        if (image := game.picture(game.mask_file(font, digit))) is not None:
            masks[digit] = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            if masks[digit].max() < 128:
                raise InputError(
                    f"The mask {game.mask_file(font, digit)} of '{game.name}' is blank. "
                    "Draw the digit in white on black, or delete the file."
                )
    return masks

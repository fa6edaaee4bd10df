"""The reader: a picture of the game area in, the screen's name and its numbers out."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from device_env.errors import InputError
from device_env.games import Game
from device_env.profile import PLAYING, UNKNOWN
from device_env.vision.glyphs import DIGITS, DigitMasks
from device_env.vision.numbers import LineReader
from device_env.vision.templates import TemplateMatcher


@dataclass(frozen=True)
class Reading:
    """`values` has every number of the profile, None where it could not be read."""

    screen: str
    values: dict[str, float | None]
    scores: dict[str, float] = field(default_factory=dict)


class Reader:
    """Holds no state between frames: the same picture always reads the same."""

    def __init__(self, game: Game) -> None:
        self._profile = profile = game.profile
        self._names = profile.value_names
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
        self.fonts = {name: _load_masks(game, name) for name in profile.fonts}
        self.lines = {
            name: LineReader(line, profile.fonts[line.font].ink, self.fonts[line.font])
            for name, line in profile.numbers.items()
        }

    def knows(self, screen: str) -> bool:
        return screen in self._matchers or bool(self._profile.screens[screen].shows)

    def missing_screens(self) -> list[str]:
        return [name for name in self._profile.screens if not self.knows(name)]

    def missing_digits(self, font: str) -> list[str]:
        return [digit for digit in DIGITS if digit not in self.fonts[font].digits]

    def read(self, area: np.ndarray) -> Reading:
        scores = {name: matcher.score(area) for name, (matcher, _) in self._matchers.items()}
        matched = [name for name, (_, least) in self._matchers.items() if scores[name] >= least]
        # A menu can leave the HUD showing, so any other screen outranks playing.
        screen = max(matched, key=lambda name: (name != PLAYING, scores[name]), default=UNKNOWN)
        values: dict[str, float | None] = dict.fromkeys(self._names)
        present = set()
        for name, line in self.lines.items():
            reading = line.read(area)
            values.update(reading.values)
            if reading.present:
                present.add(name)
        if screen == UNKNOWN:
            shown = [n for n, s in self._profile.screens.items() if present.intersection(s.shows)]
            screen = max(shown, key=lambda name: name != PLAYING, default=UNKNOWN)
        return Reading(screen, dict.fromkeys(values) if screen == UNKNOWN else values, scores)


def _load_masks(game: Game, font: str) -> DigitMasks:
    masks = {}
    for digit in DIGITS:
        if (image := game.picture(game.mask_file(font, digit))) is not None:
            masks[digit] = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            if masks[digit].max() < 128:
                raise InputError(
                    f"The mask {game.mask_file(font, digit)} of '{game.name}' is blank. "
                    "Draw the digit in white on black, or delete the file."
                )
    return DigitMasks(masks)

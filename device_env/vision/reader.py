"""The reader: a picture of the game area in, the screen's name and its numbers out."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from device_env.common.errors import InputError
from device_env.common.geometry import Size
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.readings.base import Assets, Measurement
from device_env.readings.ocr.glyphs import DIGITS, DigitMasks
from device_env.vision.templates import TemplateMatcher


@dataclass(frozen=True)
class Reading:
    """`values` has every number of the profile, None where it could not be read.

    `seen` is the profile's own name for the screen, which `screen` differs from if it counts as
    another. Its template lies `shift` units from its box. `final` has an end screen's own numbers.
    """

    screen: str
    values: dict[str, float | None]
    scores: dict[str, float] = field(default_factory=dict)
    seen: str = UNKNOWN
    shift: tuple[float, float] = (0, 0)
    measurements: dict[str, Measurement] = field(default_factory=dict, compare=False, repr=False)
    final: dict[str, float | None] = field(default_factory=dict)

    @property
    def nearest(self) -> str:
        """A sentence on the template that scored highest, for errors."""
        if not self.scores:
            return ""
        name = max(self.scores, key=self.scores.__getitem__)
        return f" The nearest screen is '{name}', whose template scores {self.scores[name]:.2f}."


class Reader:
    """Only lines of kind `text` keep anything between frames: the glyphs that they learn.

    Set `in_order` while each picture is the next frame of the same play.
    """

    def __init__(self, game: Game) -> None:
        self._game, self._profile = game, (profile := game.profile)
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
        self.in_order = False
        self._assets = assets = Assets(
            game.picture, profile.fonts, self.fonts, in_order=lambda: self.in_order
        )
        self._readers = {name: spec.reader(assets) for name, spec in profile.numbers.items()}
        apart = Assets(game.picture, profile.fonts, self.fonts)  # each end is another round's
        self._finals = {
            name: [spec.reader(apart) for spec in screen.numbers.values()]
            for name, screen in profile.screens.items()
        }
        self._landmarks = {
            name: (TemplateMatcher(screen.landmark, image), screen.landmark.threshold)
            for name, screen in profile.screens.items()
            if screen.landmark and (image := game.picture(screen.landmark.image)) is not None
        }

    def keep_learned(self) -> None:
        """Saves the glyphs that play has confirmed, unless the game is a draft."""
        learned = self._assets.learned
        while learned and not self._game.unsaved:
            path, picture = learned.popitem()
            self._game.update_picture(path, picture)

    def knows(self, screen: str) -> bool:
        return not self.is_bare(screen) or screen in self._landmarks

    def is_bare(self, screen: str) -> bool:
        """Whether it is known only by a landmark, which play may have too."""
        return not (self.has_template(screen) or self._profile.screens[screen].shows)

    def knows_shape(self, size: Size) -> bool:
        return any(line.knows_shape(size) for line in self._profile.numbers.values())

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
        found = {name: read(area) for name, read in self._readers.items()}
        values = {name: value for part in found.values() for name, value in part.values.items()}
        screens = self._profile.screens
        if seen == UNKNOWN:
            shown = [n for n, s in screens.items() if any(found[part].present for part in s.shows)]
            seen = max(shown, key=lambda name: name != PLAYING, default=UNKNOWN)
        if seen == UNKNOWN:
            marks = ((n, mark.find(area), least) for n, (mark, least) in self._landmarks.items())
            met = ((name, match.shift) for name, match, least in marks if match.score >= least)
            seen, shift = next(met, (UNKNOWN, (0, 0)))
        if seen == UNKNOWN:
            return Reading(UNKNOWN, dict.fromkeys(values), scores, measurements=found)
        final = {n: value for read in self._finals[seen] for n, value in read(area).values.items()}
        screen = self._profile.counted_as(seen)
        return Reading(screen, values | final, scores, seen, shift, found, final)


def load_masks(game: Game, name: str) -> dict[str, np.ndarray]:
    font, masks = game.profile.fonts[name], {}
    for digit in DIGITS:
        path = font.mask_file(digit)
        if int(digit) not in font.withdrawn and (image := game.picture(path)) is not None:
            masks[digit] = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            if masks[digit].max() < 128:
                raise InputError(
                    f"The mask {path} of '{game.name}' is blank. "
                    "Draw the digit in white on black, or delete the file."
                )
    return masks

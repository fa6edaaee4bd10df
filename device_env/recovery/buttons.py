"""Checks that a screen's button looks as it should before it is tapped."""

import numpy as np

from device_env.common.geometry import Box, size_of
from device_env.common.pixels import Ink, zoomed
from device_env.profiles.games import Game
from device_env.profiles.profile import Screen, Template
from device_env.vision.templates import TemplateMatcher

_STORED_UNIT_PX = 360


class Buttons:
    """A face that the profile names and lacks is taken from the first tap that brings play."""

    def __init__(self, game: Game) -> None:
        self._game = game
        self._faces: dict[str, TemplateMatcher] = {}
        self._tapped: tuple[Screen, str, np.ndarray] | None = None
        for name, screen in game.profile.screens.items():
            if (face := _face(screen)) and (picture := game.picture(face.image)) is not None:
                self._faces[name] = TemplateMatcher(face, picture)

    def lacks(self, name: str) -> bool:
        return name not in self._faces and _face(self._game.profile.screens[name]) is not None

    def has_ink(self, name: str, area: np.ndarray) -> bool:
        """For a screen whose template has not been taken: whether its box has that ink in it."""
        template = self._game.profile.screens[name].template
        if not (template and template.ink):
            return False
        part = template.box.rect(size_of(area)).crop(area)
        return 0.05 < float(np.mean(Ink(template.ink).mask(part, 40) > 0)) < 0.7

    def seen(self, name: str, area: np.ndarray) -> bool:
        """True also where the profile has only the button's place."""
        screen = self._game.profile.screens[name]
        if (face := _face(screen)) is None:
            return True
        if name in self._faces:
            return self._faces[name].score(area) >= face.threshold
        zoom = min(1.0, _STORED_UNIT_PX / min(size_of(area)))
        self._tapped = screen, name, zoomed(face.box.rect(size_of(area)).crop(area), zoom)
        return True

    def worked(self, name: str) -> None:
        """The last tap, on that screen, has brought play."""
        tapped, self._tapped = self._tapped, None
        if tapped and tapped[1] == name and (face := _face(tapped[0])):
            matcher = TemplateMatcher(face, tapped[2])
            if not (matcher.blank or self._game.unsaved):
                self._faces[name] = matcher
                self._game.keep_picture(face.image, tapped[2])


def _face(screen: Screen) -> Template | None:
    """The template of a square around the button's place."""
    if not (screen.button and screen.face):
        return None
    (x, y), half = screen.button.offset, screen.face.size / 2
    box = Box(anchor=screen.button.anchor, edges=(x - half, y - half, x + half, y + half))
    return Template(image=screen.face.image, box=box, ink=screen.face.ink, reach=(0.04, 0.04))

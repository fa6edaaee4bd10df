"""Keeps random touches off whatever offers a purchase, an advert or a sign-in."""

import math

import numpy as np

from calibration.learn.play import lettering, vocabulary
from calibration.learn.play.lettering import middle_of, scan
from calibration.learn.text.spotting import Word
from calibration.sources.live.camera import Camera
from device_env.common.geometry import XY, Rect, size_of
from device_env.controls.actions import at_an_edge
from device_env.controls.gestures import Gesture, keys_of, paths

_OFF, _WELL_OFF = 0.12, 0.3  # in units
_NEAR = (0.4, 0.16)  # in units, across and down
_BANNER = 0.15  # of the height
_QUICK_UNIT_PX = 360


class Guard:
    """`words` are those of the newest scan of the whole screen."""

    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self.words: list[Word] = []
        self.scanned_s = -math.inf
        self._standing: list[Rect] | None = None  # offers that were there from the start

    @property
    def offers(self) -> list[Word]:
        return [word for word in self.words if vocabulary.OFFER.search(word.text)]

    @property
    def _adverts(self) -> list[Word]:
        return [word for word in self.words if vocabulary.ADVERT.search(word.text)]

    @property
    def _is_covered(self) -> bool:
        """Whether an advert has more of the screen than a banner at its top or its foot."""
        downs = [middle_of(word.rect)[1] / len(self._camera.image) for word in self._adverts]
        return bool(downs) and not (max(downs) < _BANNER or min(downs) > 1 - _BANNER)

    def scan(self) -> list[Word]:
        camera = self._camera
        self.words, self.scanned_s = scan(camera.image), camera.time_s
        if self._standing is None:
            self._standing = [word.rect for word in self.offers]
        if camera.capture.times:
            camera.capture.scans[len(camera.capture.times) - 1] = self.words
        return self.words

    def allows(self, gesture: Gesture, blind: bool = False) -> bool:
        """An offer may have come up since the last scan, so it reads around each finger. Beside
        one, any lettering may be its "OK". A `blind` tap on a menu keeps further off."""
        camera, size = self._camera, size_of(self._camera.image)
        if camera.device.capabilities.edge_gestures and at_an_edge(gesture, camera.viewport):
            return False
        points = {(x * size[0], y * size[1]) for path in paths(gesture) for x, y in path}
        for start in {(x * size[0], y * size[1]) for (x, y), _ in paths(gesture)}:
            if self.scanned_s < camera.time_s and any(map(self._is_new, self._near(start))):
                self.scan()
                if camera.device.real_time:
                    return False  # the picture is out of date by now
        if not (offers := self.offers):
            return True
        if keys := keys_of(gesture):  # they would press whichever button has the focus
            standing = self._standing or []
            usual = all(any(r.holds(middle_of(word.rect)) for r in standing) for word in offers)
            return usual and "enter" not in keys and not self._is_covered
        if points and (self._is_covered or (blind and self._adverts)):
            return False
        others = [word for word in self.words if any(map(str.isalpha, word.text))]
        margins = [(word, _WELL_OFF if blind else _OFF) for word in offers]
        margins += [(word, _OFF / 2) for word in others]
        zones = [lettering.grown(w.rect, by * min(size), camera.image) for w, by in margins]
        return not any(zone.holds(point) for zone in zones for point in points)

    def buttons(self) -> list[Word]:
        """Words that lead to play, the best first. None shares its button with an offer, and an
        advert has a "Play now" of its own."""
        kinds = [vocabulary.RESTART] * (not self._is_covered)
        kinds += [vocabulary.START] * (not self._adverts) + [vocabulary.DISMISS]
        kinds += [] if self.offers else [vocabulary.AGREE]
        image = self._camera.image
        zones = [lettering.grown(word.rect, word.rect.size[1], image) for word in self.offers]
        free = [w for w in self.words if not any(zone.holds(middle_of(w.rect)) for zone in zones)]
        sure = [word for word in free if np.mean([c.confidence for c in word.chars]) > 0.8]
        return [word for kind in kinds for word in sure if kind.fullmatch(word.text)]

    def _near(self, at: XY) -> list[Word]:
        image = self._camera.image
        reach = np.multiply(_NEAR, min(size_of(image)))
        edges = np.clip([*(at - reach), *(at + reach)], 0, size_of(image) * 2)
        rect = Rect(*edges.round().astype(int).tolist())
        if not lettering.edges_of(rect.crop(image)).any():
            return []
        return scan(image, rect, _QUICK_UNIT_PX, lines_only=True)

    def _is_new(self, word: Word) -> bool:
        alarming = vocabulary.OFFER.search(word.text) or vocabulary.AGREE.fullmatch(word.text)
        known = self.offers if alarming else self.words
        matters = alarming or lettering.is_lettering(word)
        return bool(matters) and not any(old.rect.holds(middle_of(word.rect)) for old in known)

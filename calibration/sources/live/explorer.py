"""Plays a game that has no profile at random, and finds its way through the menus."""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from calibration.learn.play import controls, lettering
from calibration.learn.play.findings import Findings
from calibration.learn.play.lettering import SHOWN, is_lettering, middle_of, pattern_of
from calibration.learn.text.spotting import is_a_record
from calibration.sources.live.camera import STEP_S, Camera
from calibration.sources.live.guard import Guard
from device_env.common.geometry import XY, Rect, size_of
from device_env.controls.actions import ActionMap
from device_env.controls.events import EventPlanner, KeyEvent
from device_env.controls.gestures import Gesture, KeyTap, Tap, mapped
from device_env.controls.touches import Touch
from device_env.vision.change import changed, thumbnail

_SCAN_EVERY_S, _IDLE_EVERY_S, _IDLE_S = 4, 8, 1.4
_MOST_IDLES = 5
_STUCK_S = 3  # for which nothing may change in a game that waits for its turn
_ANSWER_S, _LINGER_S = 0.8, 3.5
_NEW_SCENE = 0.3  # of the picture, changed at once
_DEEPEST_MENU, _MOST_ICONS = 4, 5
_MENU_KEYS = ("space", "enter", "r")


@dataclass(frozen=True)
class _Lettering:
    rect: Rect
    text: str
    pattern: np.ndarray

    def is_on(self, image: np.ndarray) -> bool:
        now = pattern_of(image, self.rect) if self.rect.crop(image).size else np.zeros(0)
        return now.shape == self.pattern.shape and self.pattern @ now > SHOWN


class Explorer:
    """It keeps its hands off when the picture stops or new lettering comes up, to see what the game
    does by itself. If a person's play is `known`, it touches as they did, and on a menu
    only where they did or where the usual words are."""

    def __init__(
        self,
        camera: Camera,
        kind: str,
        seed: int | None,
        known: Findings | None = None,
    ) -> None:
        self._camera, self._device, self._guard = camera, camera.device, Guard(camera)
        self._kind, self._known, self._rng = kind, known, random.Random(seed)
        self._control = next(iter(known.game.profile.actions.values())) if known else None
        self._exits, self._guesses = _exits_in(known) if known else [], known is None
        self._log = EventPlanner(tap_s=0.05, moves_per_s=10)
        self._usual: list[_Lettering] = []  # which no tap has made go away
        self._moved_alone: list[bool] = []
        self._small, self._change = np.zeros((1, 1, 3), np.uint8), 0.0
        self._changed_s = self._idled_s = self._stopped_s = self._tried_s = camera.time_s
        self._action, self._digits, self._stops = 0, set[str](), 0
        self.rounds = 0

    def begin(self) -> None:
        self._watch(1.2)
        self._control = self._control or controls.control_of(self._kind, self._camera.image)
        self._leave_menus()
        self.rounds, self._idled_s = 0, self._camera.time_s - _IDLE_EVERY_S + 1.5

    def step(self) -> None:
        """One random action, and whatever its result calls for."""
        lively, now_s = self._is_lively, self._camera.time_s
        self._act()
        usual_change = self._change
        self._look(STEP_S if lively is not False else 0.3)
        still_s = self._camera.time_s - self._changed_s
        if (lively and still_s > 1.5 * STEP_S and now_s - self._stopped_s > 1) or (
            still_s > _STUCK_S and now_s - self._stopped_s > _STUCK_S
        ):
            self._see_it_out()
        elif now_s - self._idled_s > _IDLE_EVERY_S and len(self._moved_alone) < _MOST_IDLES:
            self._idle()
        elif now_s - self._guard.scanned_s > _SCAN_EVERY_S or (
            self._change > _NEW_SCENE + usual_change
        ):
            self._check_lettering()

    def release(self) -> None:
        if self._control and self._control.release:
            self._send(self._control.release)
        self._action = 0

    @property
    def _is_lively(self) -> bool | None:
        """Whether the game moves by itself; None while that is unknown."""
        if len(self._moved_alone) < 2 and not any(self._moved_alone):
            return None
        return 3 * sum(self._moved_alone) >= len(self._moved_alone)

    def _act(self) -> None:
        """Each round has its own mix of acting and resting, since games punish either."""
        assert self._control
        control, rng = self._control, self._rng
        busy = (0.35, 0.15, 0.6)[self.rounds % 3] if self._is_lively is not False else 1
        choice = rng.randrange(int(control.can_rest), control.sizes()[0])
        if control.release is None:
            self._action = choice if rng.random() < busy else 0
        elif rng.random() < 0.35:
            self._action = choice if rng.random() < 0.25 + busy else 0
        else:
            return
        gesture = control.discrete(self._action, size_of(self._camera.image))
        if known := self._known:
            actions = ActionMap(control, False, known.game.profile.no_touch.values())
            made = actions.gesture(self._action, known.timeline.size)
            gesture = made and mapped(made, known.timeline.on_screen)
        if gesture and (self._action or control.release):
            if self._guard.allows(gesture):
                self._send(gesture)
            else:
                self.release()

    def _idle(self) -> None:
        """A round that ends meanwhile has moved by itself too."""
        self.release()
        self._watch(_IDLE_S)
        moves, rounds = self._camera.time_s - self._changed_s < 0.25, self.rounds
        if not moves:
            self._check_lettering()
        self._moved_alone.append(moves or self.rounds > rounds)
        self._idled_s = self._camera.time_s

    def _see_it_out(self) -> None:
        """At first it lingers, since a menu may follow the end by itself."""
        self.release()
        self._guard.scan()
        if (
            self._new_lettering()
            or self._camera.time_s - self._changed_s > _STUCK_S
            or not self.rounds
        ):
            self._stops += 1
            self._watch(_LINGER_S if self._stops in (1, 3) else 0.3)
        self._leave_menus()
        self._stopped_s = self._camera.time_s

    def _check_lettering(self) -> None:
        """A menu is taken to be up if new lettering stays, or no number has changed for long."""
        words, now_s = self._guard.scan(), self._camera.time_s
        digits = {word.text for word in words if any(map(str.isdigit, word.text))}
        if digits != self._digits:
            self._digits, self._tried_s = digits, now_s
        if new := self._new_lettering():
            self.release()
            self._watch(0.6)
            if any(piece.is_on(self._camera.image) for piece in new):
                self._leave_menus()
        elif now_s - self._tried_s > 4 * _SCAN_EVERY_S:
            self.release()
            self._usual.clear()
            self._leave_menus(stuck=True)

    def _new_lettering(self) -> list[_Lettering]:
        """In the last scan, the largest first."""
        image, words = self._camera.image, filter(is_lettering, self._guard.words)
        usual = [piece.rect for piece in self._usual if piece.is_on(image)]
        texts = {piece.text for piece in self._usual}  # a caption shifts as its number grows
        new = (w for w in words if not any(rect.holds(middle_of(w.rect)) for rect in usual))
        new = (w for w in new if w.text not in texts and not is_a_record(w.text))
        largest = sorted(new, key=lambda word: -word.rect.size[1])
        return [_Lettering(w.rect, w.text, pattern_of(image, w.rect)) for w in largest]

    def _leave_menus(self, stuck: bool = False) -> None:
        for depth in range(_DEEPEST_MENU):
            if self._guard.scanned_s < self._camera.time_s:
                self._guard.scan()
            new, before = self._new_lettering(), self._small
            if depth and not (new and self._guard.buttons()):
                break
            still = self._camera.time_s - self._changed_s > 1.5 * STEP_S
            for gesture in self._ways_out(new, stuck or bool(new and self._moved_alone)):
                self._send(gesture)
                self._watch(0.4)
                if not (gone := self._has_gone(new, before, still)):
                    self._watch(_ANSWER_S - 0.4)
                if gone or self._has_gone(new, before, still):
                    self.rounds += bool(new) and not depth
                    self._exits = [gesture, *(e for e in self._exits if e != gesture)][:3]
                    break
            else:
                self._usual += new
                break
            self._usual += [piece for piece in new if piece.is_on(self._camera.image)]
        self._tried_s = self._camera.time_s

    def _has_gone(self, new: Sequence[_Lettering], before: np.ndarray, still: bool) -> bool:
        if new:
            return not all(piece.is_on(self._camera.image) for piece in new[:3])
        return not still or bool(changed(before, self._small).any())

    def _ways_out(self, new: Sequence[_Lettering], thorough: bool) -> Iterator[Gesture]:
        """The likeliest first. Each is checked against the screen as it then is."""
        image, guard = self._camera.image, self._guard

        def tap(at: XY) -> Tap:
            return Tap((at[0] / image.shape[1], at[1] / image.shape[0]))

        def is_fresh() -> bool:
            if guard.scanned_s < self._camera.time_s and self._device.capabilities.attended:
                guard.scan()
            return not self._camera.obstruction()

        for rect in [w.rect for w in guard.buttons() if any(w.rect == old.rect for old in new)]:
            if is_fresh() and any(word.rect.holds(middle_of(rect)) for word in guard.buttons()):
                yield tap(middle_of(rect))
        blind = list(self._exits)
        if self._kind == "keys" and self._guesses:
            blind += [KeyTap((key,)) for key in _MENU_KEYS]
        content = lettering.content_of(image)
        if self._guesses:
            x, y = middle_of(content)
            blind += [
                tap((x, y + share * content.size[1]))
                for share in (0.1, 0.35, -0.35)[: 1 + 2 * bool(guard.offers)]
            ]
        if self._guesses and thorough and not guard.offers:
            icons = [middle_of(rect) for rect in lettering.icons_in(image, self._camera.image)]
            icons = [
                at
                for at in icons
                if not any(word.rect.holds(at) for word in guard.words if is_lettering(word))
            ]
            off = [
                (round(math.dist(at, middle_of(content)) / min(content.size), 1), at)
                for at in icons
            ]
            blind += [tap(at) for away, at in sorted(off)[:_MOST_ICONS] if away < 0.7]
        for gesture in dict.fromkeys(blind):
            if is_fresh() and guard.allows(gesture, blind=True):
                yield gesture
        system, app = self._device.system, self._camera.app
        if new and guard.offers and thorough and system and app and system.press("back", app):
            self._watch(_ANSWER_S)

    def _send(self, gesture: Gesture) -> None:
        controller, now_s = self._device.controller, self._device.clock.now()
        if controller.slow:
            controller.wait()
        if controller.send(gesture, self._camera.viewport):
            for time_s, event in self._log.plan(gesture, lambda at: at, now_s):
                if isinstance(event, KeyEvent):
                    touch = Touch(time_s, "down" if event.down else "up", (0, 0), event.key)
                else:
                    touch = Touch(time_s, event.phase, event.at)
                self._camera.capture.touches.append(touch)

    def _watch(self, seconds: float) -> None:
        until_s = max(self._camera.time_s, self._device.clock.now()) + seconds - 1e-6
        while self._camera.time_s < until_s:
            self._look(STEP_S)

    def _look(self, after_s: float) -> None:
        if fault := self._camera.look(after_s):
            self.release()
            self._camera.wait_out(fault, relaunch=True)
            self._guard.scan()
        before, self._small = self._small, thumbnail(self._camera.image)
        usual, self._change = self._change, float(changed(before, self._small).mean())
        if self._change:
            self._changed_s = self._camera.time_s
        if self._change > _NEW_SCENE + usual and self._camera.obstruction():
            self._look(0)


def _exits_in(known: Findings) -> list[Gesture]:
    ends = known.screens.endings
    taps = [Tap(known.timeline.on_screen(screen.at)) for screen in ends if screen.at]
    return [*taps, *(KeyTap((screen.key,)) for screen in ends if screen.key)]

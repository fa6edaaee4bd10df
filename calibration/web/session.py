"""The calibration page's session: one thread watches the device and carries out requests."""

import math
import queue
import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

from calibration.check.report import Audit, Report
from calibration.learn.labels import Example
from calibration.learn.masks import with_all_digits
from calibration.learn.timer import timers
from calibration.sources import digits
from calibration.sources.prompter import Unattended
from calibration.sources.screen_learner import ScreenLearner
from calibration.sources.scripted_play import ScriptedPlay
from calibration.web import requests
from calibration.web.editor import Draft
from calibration.web.frame_cursor import FrameCursor
from calibration.web.server import PAGE_CSS, PAGE_JS, Site
from calibration.web.view import LiveReward, live_view, profile_view
from device_env.common import schema
from device_env.common.errors import BallomaError, InputError
from device_env.controls.gestures import Gesture, Press, Swipe, Tap
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.recovery.menus import MenuNavigator
from device_env.vision.perception import Snapshot

_PAGE = Path(__file__).parent / "page"
_FILES = (_PAGE / "calibrate.html", _PAGE / "calibrate.js", PAGE_CSS, PAGE_JS)
_PERIOD_S = 0.12
_REMEMBERED = 16  # frames, so that the one on the user's screen can still be held
_TAP_SLOP, _PRESS_MS = 0.015, 250


class CalibrationSession:
    """Shows `cursor` if there is one, and else the navigator's device."""

    def __init__(self, navigator: MenuNavigator, cursor: FrameCursor | None = None) -> None:
        self._navigator, self._cursor = navigator, cursor
        self._drafts = [Draft(navigator.game)]
        self._jobs: queue.SimpleQueue[tuple[Any, Future[str]]] = queue.SimpleQueue()
        self._recent: dict[int, Snapshot] = {}
        self._held: Snapshot | None = None
        self._first_play: Snapshot | None = None
        self._reward, self._audit = LiveReward(), Audit()
        self._state: dict[str, Any] = {}
        self._finished = False
        self.site = Site(_FILES, lambda: self._state, self._command)
        self._publish(self._look())

    @property
    def unsaved(self) -> bool:
        return len(self._drafts) > 1

    def run(self) -> None:
        """Until the user finishes."""
        while not self._finished:
            try:
                request, future = self._jobs.get(timeout=_PERIOD_S)
            except queue.Empty:
                self._refresh()
                continue
            try:
                message = self._carry_out(request)
                self._refresh()
                future.set_result(message)
            except Exception as error:
                future.set_exception(error)
        time.sleep(_PERIOD_S)  # for the last answer to go out

    def save(self) -> str:
        draft = self._drafts[-1]
        if not self._navigator.perception.reader.knows(PLAYING):
            raise InputError(
                "Play cannot be recognised yet. Mark a number, or the 'playing' screen."
            )
        self._drafts = [replace(draft, game=draft.game.save())]
        self._navigator.adopt(self._drafts[0].game)
        return f"Saved in {draft.game.local.parent}."

    def report(self) -> Report:
        game, reader = self._navigator.game, self._navigator.perception.reader
        for example in self._drafts[-1].examples:
            self._audit.add_screen(game, reader.read(example.area), example.screen)
        return self._audit.report(game)

    def _command(self, data: dict[str, Any]) -> dict[str, Any]:
        future: Future[str] = Future()
        envelope = schema.validate(requests.Envelope, {"request": data}, "the form")
        self._jobs.put((envelope.request, future))
        return {"message": future.result()}

    def _carry_out(self, request: Any) -> str:
        match request.do:
            case "touch":
                self._touch(request)
            case "seek" if self._cursor:
                self._cursor.position, self._held = request.frame, None
            case "hold":
                self._held = self._held or self._recent.get(request.frame) or self._newest
            case "release" | "seek":
                self._held = None
            case "timer":
                self._adopt(self._digits_from_timer())
                return "Learned the digits 0 to 9."
            case "undo":
                if not self.unsaved:
                    raise InputError("There is nothing to undo since the last save.")
                self._drafts.pop()
                self._adopt(self._drafts.pop())
                return "Undone."
            case "save" | "finish":
                message = self.save()
                self._finished = request.do == "finish"
                return message
            case _:
                snapshot, draft = self._held or self._newest, self._drafts[-1]
                # No other screen's template may match play, if that has been seen apart from it.
                if self._first_play and not any(e.screen == PLAYING for e in draft.examples):
                    play = Example("play", self._first_play.area, PLAYING)
                    draft = replace(draft, examples=(*draft.examples, play))
                draft = draft.edited(request, snapshot.area)
                # Only now is the game sure to be in the foreground.
                if draft.game.is_new and request.do in ("screen", "number"):
                    app = draft.game.profile.app or self._navigator.device.foreground_app()
                    draft = replace(draft, game=draft.game.draft({"app": app}))
                self._adopt(draft)
                self._held = None
                return "Removed." if request.do == "remove" else "Added."
        return ""

    def _touch(self, request: requests.Touch) -> None:
        start, end = request.drag[:2], request.drag[2:]
        gesture: Gesture = Swipe(start, end, max(request.duration_ms, 50))
        if math.dist(start, end) < _TAP_SLOP:
            held = request.duration_ms > _PRESS_MS
            gesture = Press(start, request.duration_ms) if held else Tap(start)
        if self._cursor or not self._newest.frame.in_front:
            raise InputError(
                "This picture cannot be played. Use the game's own window, or the slider."
            )
        self._navigator.do(gesture, self._newest)

    def _digits_from_timer(self) -> Draft:
        navigator, draft = self._navigator, self._drafts[-1]
        line = next(iter(timers(draft.game).values()), None)
        if line is None:
            raise InputError("First mark the timer as a number named 'time' or 'time_left'.")
        self._held = None
        if self._cursor:
            masks = digits.watch_recorded_timer(self._cursor.path, draft.game, line)
        else:
            navigator.look_until(lambda snapshot: snapshot.frame.in_front, 10)
            screens = ScreenLearner(navigator, Unattended(lambda text: None), learning=False)
            screens.seen[PLAYING] = self._newest
            masks = digits.watch_timer(ScriptedPlay(navigator, screens), line)
        if not masks:
            raise InputError(
                "The timer was not seen to run for 12 s. Start a level, and try again."
            )
        return replace(draft, game=with_all_digits(navigator.game, line.font, masks))

    def _adopt(self, draft: Draft) -> None:
        self._navigator.adopt(draft.game)
        self._drafts.append(draft)
        self._reward, self._audit = LiveReward(), Audit()

    def _look(self) -> Snapshot:
        device, perception = self._navigator.device, self._navigator.perception
        if self._cursor:
            perception.forget()
            return perception.see(self._cursor.frame())
        # A fast-forwarded clock moves only when it is waited on.
        due_s = None if device.real_time else device.clock.now() + _PERIOD_S
        return perception.see(device.source.grab(due_s))

    def _refresh(self) -> None:
        try:
            self._publish(self._look())
        except BallomaError as error:
            self._state = self._state | {"problem": str(error)}

    def _publish(self, snapshot: Snapshot) -> None:
        game, perception = self._navigator.game, self._navigator.perception
        number = next(reversed(self._recent), 0) + 1
        self._newest: Snapshot = snapshot
        self._recent[number] = self._held or snapshot  # the one that the page shows
        self._recent.pop(number - _REMEMBERED, None)
        self._reward.add(game.profile.reward, snapshot)
        if snapshot.screen == PLAYING:
            self._first_play = self._first_play or snapshot
        if snapshot.screen == PLAYING and not self._cursor:
            self._audit.add_played(game, snapshot.reading)
        elif snapshot.screen != UNKNOWN:
            self._audit.restart()
        shown, cursor = perception.see(self._held.frame) if self._held else snapshot, self._cursor
        self._state = {
            "frame": number,
            "held": self._held is not None,
            "unsaved": self.unsaved,
            "cursor": cursor and {"position": cursor.position, "frames": len(cursor)},
            "live": live_view(game, shown, self._reward),
            "profile": profile_view(game, perception.reader),
        }

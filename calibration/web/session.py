"""The calibration page's session: one thread watches the device and carries out requests."""

import math
import queue
import time
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from calibration.check.report import Audit, Report
from calibration.learn.labels import Example
from calibration.learn.masks import denied_digits, with_all_digits, with_masks
from calibration.learn.timer import timers
from calibration.sources import digits
from calibration.sources.prompter import Unattended
from calibration.sources.screen_learner import ScreenLearner
from calibration.sources.scripted_play import ScriptedPlay
from calibration.web import requests
from calibration.web.editor import Draft
from calibration.web.frame_cursor import FrameCursor
from calibration.web.history import History
from calibration.web.marks import Question
from calibration.web.number_marks import agreeing, labels_as_read
from calibration.web.server import PAGE_CSS, PAGE_JS, Site
from calibration.web.view import NO_PLAY, LiveReward, live_view, obstacles, profile_view
from device_env.common.errors import BallomaError, InputError
from device_env.controls.gestures import Gesture, Press, Swipe, Tap
from device_env.profiles.games import Game
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.readings.text import recogniser
from device_env.recovery.menus import MenuNavigator
from device_env.vision.perception import Snapshot

_PAGE = Path(__file__).parent / "page"
_OWN_FILES = ("calibrate.html", "calibrate.js", "forms.js", "shapes.js")
_FILES = (*(_PAGE / name for name in _OWN_FILES), PAGE_CSS, PAGE_JS)
_PERIOD_S = 0.12
_REMEMBERED = 16  # frames, so that the one on the user's screen can still be held
_TAP_SLOP, _PRESS_MS = 0.015, 250


class CalibrationSession:
    """Shows `cursor` if there is one, and else the navigator's device.

    `loaded` is the game as it was loaded, if the navigator's is already a draft of that.
    """

    def __init__(
        self,
        navigator: MenuNavigator,
        cursor: FrameCursor | None = None,
        loaded: Game | None = None,
    ) -> None:
        self._navigator, self._cursor = navigator, cursor
        self._history = History(loaded or navigator.game, Draft(navigator.game))
        self._jobs: queue.SimpleQueue[tuple[Any, Future[str]]] = queue.SimpleQueue()
        self._recent: dict[int, Snapshot] = {}
        self._held: Snapshot | None = None
        self._holds = 0
        self._first_play: Snapshot | None = None
        self._reward, self._audit = LiveReward(), Audit()
        self._state: dict[str, Any] = {}
        self._finished = False
        # A few screenshots seldom show every digit, which masks would need.
        as_text = cursor and cursor.screenshots and recogniser.is_installed()
        self._usual_kind = "text" if as_text else "digits"
        self.site = Site(_FILES, lambda: self._state, self._command)
        self._publish(self._look())

    @property
    def unsaved(self) -> bool:
        return self._history.unsaved

    @property
    def obstacles(self) -> list[str]:
        return obstacles(self._navigator.game, self._navigator.perception.reader)

    def run(self) -> None:
        """Until the user finishes."""
        while not self._finished:
            try:
                request, future = self._jobs.get(timeout=_PERIOD_S)
            except queue.Empty:
                self._refresh()
                continue
            try:
                try:
                    message = self._carry_out(request)
                finally:
                    self._refresh()
                future.set_result(message)
            except Exception as error:
                future.set_exception(error)
        time.sleep(_PERIOD_S)  # for the last answer to go out

    def save(self) -> str:
        """Also a profile that cannot be played yet, so that the work can be taken up again."""
        message = self._history.save()
        self._navigator.adopt(self._history.newest.game)
        return message

    def report(self) -> Report:
        """From the play since the last change, the marked pictures, and all of a recording."""
        game, examples = self._navigator.game, self._history.newest.examples
        perception, audit = self._navigator.perception, self._audit
        for example in examples:
            reading = perception.reader.read(example.area)
            if reading.screen in (example.screen, UNKNOWN) or example.screen != PLAYING:
                audit.add_screen(game, reading, example.screen)
            audit.add_labelled(reading, labels_as_read(game, example, reading.values))
        for position in range(len(self._cursor)) if self._cursor else ():
            snapshot = self._look(position)
            marked = any(np.array_equal(e.area, snapshot.area) for e in examples if e.numbers)
            if snapshot.screen == PLAYING and not marked:
                audit.restart()  # the frames may lie far apart
                audit.add_played(game, snapshot.reading)
        report = audit.report(game)
        return replace(report, warnings=[*report.warnings, *self.obstacles])

    def _command(self, data: dict[str, Any]) -> dict[str, Any]:
        future: Future[str] = Future()
        self._jobs.put((requests.parse(data), future))
        try:
            return {"message": future.result()}
        except Question as question:
            return {"message": str(question), "choices": question.choices}

    def _carry_out(self, request: Any) -> str:
        match request.do:
            case "touch":
                self._touch(request)
            case "seek" if self._cursor:
                self._cursor.seek(request.frame)
            case "hold":
                self._hold(self._recent.get(request.frame) or self._newest)
            case "release" | "seek":
                self._held = None
            case "timer":
                return self._adopt(self._digits_from_timer())
            case "undo":
                message = self._history.undo()
                self._start_afresh(self._history.newest.game)
                return message
            case "save" | "finish":
                if request.do == "finish" and NO_PLAY in self.obstacles:
                    raise InputError(f"{NO_PLAY} Save keeps what there is.")
                message = self.save()
                self._finished = request.do == "finish"
                return " ".join([message, *(f"Warning: {text}" for text in self.obstacles)])
            case _:
                return self._edit(request)
        return ""

    def _hold(self, snapshot: Snapshot) -> None:
        """A recording's picture stands still by itself."""
        if not (self._held or self._cursor):
            self._held, self._holds = snapshot, self._holds + 1

    @property
    def _picture(self) -> str | None:
        """Names the picture that stands still on the page; None while it runs."""
        if self._cursor:
            return f"frame {self._cursor.position}"
        return f"hold {self._holds}" if self._held else None

    def _edit(self, edit: requests.Edit) -> str:
        if isinstance(edit, requests.Mark):
            self._check_picture(edit)
        snapshot, draft = self._held or self._newest, self._history.newest
        # No other screen's template may match play, if that has been seen apart from it.
        if self._first_play and not any(e.screen == PLAYING for e in draft.examples):
            play = Example("play", self._first_play.area, PLAYING)
            draft = replace(draft, examples=(*draft.examples, play))
        draft = draft.edited(
            edit, snapshot.area, self._cursor.name if self._cursor else "The picture"
        )
        # Only now is the game sure to be in the foreground.
        if (draft.game.is_new or NO_PLAY in self.obstacles) and edit.do in ("screen", "number"):
            app = draft.game.profile.app or self._navigator.device.foreground_app()
            draft = replace(draft, game=draft.game.draft({"app": app}))
        message = self._adopt(draft)
        if isinstance(edit, requests.Mark):
            self._held = None
        return message

    def _check_picture(self, mark: requests.Mark) -> None:
        """A label is worse than none if it goes to another frame than the user read it in."""
        stale = mark.picture not in (None, self._picture)
        if isinstance(mark, requests.MarkNumber) and not (mark.drag or self._picture):
            areas = (snapshot.area for snapshot in self._recent.values())
            stale |= not all(np.array_equal(area, self._newest.area) for area in areas)
        if stale:
            self._hold(self._newest)
            raise InputError("The picture has moved on. It stands still now, so mark it again.")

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
        navigator, draft = self._navigator, self._history.newest
        line = next(iter(timers(draft.game).values()), None)
        if line is None:
            raise InputError("First mark the timer as plain digits named 'time' or 'time_left'.")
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
        game = with_all_digits(navigator.game, line.font, masks)
        wrong = denied_digits(navigator.game, line.font, masks)
        game = with_masks(game, line.font, {digit: masks[digit] for digit in wrong})
        corrected = f" It corrected what had been learned for {', '.join(wrong)}." * bool(wrong)
        message = f"Learned the digits 0 to 9.{corrected}"
        return replace(draft, game=game, examples=agreeing(game, draft.examples), message=message)

    def _adopt(self, draft: Draft) -> str:
        self._start_afresh(draft.game)
        self._history.add(draft)
        return draft.message

    def _start_afresh(self, game: Game) -> None:
        self._navigator.adopt(game)
        self._reward, self._audit = LiveReward(), Audit()

    def _look(self, position: int | None = None) -> Snapshot:
        device, perception = self._navigator.device, self._navigator.perception
        if self._cursor:
            perception.forget()
            return perception.see(self._cursor.frame(position))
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
            "picture": self._picture,
            "usual_kind": self._usual_kind,
            "unsaved": self.unsaved,
            "cursor": cursor
            and {"position": cursor.position, "frames": len(cursor), "name": cursor.name},
            "live": live_view(game, shown, self._reward),
            "profile": profile_view(game, perception.reader),
        }

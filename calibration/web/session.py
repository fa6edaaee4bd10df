"""The calibration page's session: one thread watches the device and carries out requests."""

import math
import queue
import time
from collections import OrderedDict
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any

from calibration.check.report import Audit, Report
from calibration.learn.timer import is_timer
from calibration.sources import digits
from calibration.sources.blind_play import BlindPlay
from calibration.sources.prompter import Unattended
from calibration.sources.screen_learner import Meetings
from calibration.sources.sheet import Example
from calibration.web import requests
from calibration.web.editor import Draft
from calibration.web.frame_cursor import Reel
from calibration.web.server import Site
from calibration.web.view import LiveReward, live_view, profile_view
from device_env.common import schema
from device_env.common.errors import BallomaError, InputError
from device_env.controls.gestures import Gesture, Press, Swipe, Tap
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.recovery.menus import Player
from device_env.vision.perception import Sight

_PAGE = Path(__file__).parent / "page"
_PERIOD_S = 0.12
_REMEMBERED = 16  # frames, so that the one on the user's screen can still be held
_TAP_SLOP, _PRESS_MS = 0.015, 250


class Studio:
    """Shows `reel` if there is one, and else the player's device."""

    def __init__(self, player: Player, reel: Reel | None = None) -> None:
        self._player, self._reel = player, reel
        self._drafts = [Draft(player.game)]
        self._jobs: queue.SimpleQueue[tuple[Any, Future[str]]] = queue.SimpleQueue()
        self._recent: OrderedDict[int, Sight] = OrderedDict()
        self._held: Sight | None = None
        self._first_play: Sight | None = None
        self._reward, self._audit = LiveReward(), Audit()
        self._state: dict[str, Any] = {}
        self._finished = False
        self.site = Site(
            tuple(
                _PAGE / name for name in ("calibrate.html", "calibrate.js", "page.css", "page.js")
            ),
            lambda: self._state,
            self._command,
        )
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
        if not self._player.eyes.reader.knows(PLAYING):
            raise InputError(
                "Play cannot be recognised yet. Mark a number, or the 'playing' screen."
            )
        self._drafts = [replace(draft, game=draft.game.save())]
        self._player.adopt(self._drafts[0].game)
        return f"Saved in {draft.game.local.parent}."

    def report(self) -> Report:
        game, examples = self._player.game, self._drafts[-1].examples
        for example in examples:
            self._audit.add_screen(
                game, self._player.eyes.reader.read(example.area), example.screen
            )
        return self._audit.report(game)

    def _command(self, data: dict[str, Any]) -> dict[str, Any]:
        future: Future[str] = Future()
        self._jobs.put(
            (schema.validate(requests.Envelope, {"request": data}, "the form").request, future)
        )
        return {"message": future.result()}

    def _carry_out(self, request: Any) -> str:
        match request.do:
            case "touch":
                self._touch(request)
            case "seek" if self._reel:
                self._reel.position, self._held = request.frame, None
            case "hold":
                self._held = self._held or self._recent.get(request.frame) or self._newest
            case "release" | "seek":
                self._held = None
            case "timer":
                self._adopt(self._taught_by_timer())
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
                sight, draft = self._held or self._newest, self._drafts[-1]
                # No other screen's template may match play, if that has been seen apart from it.
                if self._first_play and not any(e.screen == PLAYING for e in draft.examples):
                    play = Example("play", self._first_play.area, PLAYING)
                    draft = replace(draft, examples=(*draft.examples, play))
                draft = draft.edited(request, sight.area)
                # Only now is the game sure to be in the foreground.
                if draft.game.is_new and request.do in ("screen", "number"):
                    app = draft.game.profile.app or self._player.device.foreground_app()
                    draft = replace(draft, game=draft.game.draft({"app": app}))
                self._adopt(draft)
                self._held = None
                return "Removed." if request.do == "remove" else "Added."
        return ""

    def _touch(self, request: requests.Touch) -> None:
        start, end = request.drag[:2], request.drag[2:]
        gesture: Gesture = Swipe(start, end, max(request.duration_ms, 50))
        if math.dist(start, end) < _TAP_SLOP:
            gesture = (
                Press(start, request.duration_ms) if request.duration_ms > _PRESS_MS else Tap(start)
            )
        if self._reel or not self._newest.frame.in_front:
            raise InputError(
                "This picture cannot be played. Use the game's own window, or the slider."
            )
        self._player.do(gesture, self._newest)

    def _taught_by_timer(self) -> Draft:
        player, draft = self._player, self._drafts[-1]
        name = next((n for n, line in draft.game.profile.numbers.items() if is_timer(line)), None)
        if name is None:
            raise InputError("First mark the timer as a number named 'time' or 'time_left'.")
        self._held = None
        if self._reel:
            masks = self._reel.timer_digits(draft.game, name)
        else:
            player.look_until(lambda sight: sight.frame.in_front, 10)
            meetings = Meetings(player, Unattended(lambda text: None), learning=False)
            meetings.seen[PLAYING] = self._newest
            masks = digits.watch_timer(player, BlindPlay(player, meetings), name)
        if not masks:
            raise InputError(
                "The timer was not seen to run for 12 s. Start a level, and try again."
            )
        return replace(
            draft, game=digits.with_taught(player, draft.game.profile.numbers[name].font, masks)
        )

    def _adopt(self, draft: Draft) -> None:
        self._player.adopt(draft.game)
        self._drafts.append(draft)
        self._reward, self._audit = LiveReward(), Audit()

    def _look(self) -> Sight:
        device, eyes = self._player.device, self._player.eyes
        if self._reel:
            eyes.forget()
            return eyes.see(self._reel.frame())
        # A fast-forwarded clock moves only when it is waited on.
        return eyes.see(
            device.source.grab(None if device.real_time else device.clock.now() + _PERIOD_S)
        )

    def _refresh(self) -> None:
        try:
            self._publish(self._look())
        except BallomaError as error:
            self._state = self._state | {"trouble": str(error)}

    def _publish(self, sight: Sight) -> None:
        game, eyes = self._player.game, self._player.eyes
        number = next(reversed(self._recent), 0) + 1
        self._newest: Sight = sight
        self._recent[number] = self._held or sight  # the one that the page shows
        if len(self._recent) > _REMEMBERED:
            self._recent.popitem(last=False)
        self._reward.add(game.profile.reward, sight)
        if sight.screen == PLAYING:
            self._first_play = self._first_play or sight
        if sight.screen == PLAYING and not self._reel:
            self._audit.add_played(game, sight.reading)
        elif sight.screen != UNKNOWN:
            self._audit.restart()
        self._state = {
            "frame": number,
            "held": self._held is not None,
            "unsaved": self.unsaved,
            "reel": self._reel and {"position": self._reel.position, "frames": len(self._reel)},
            "live": live_view(
                game, eyes.see(self._held.frame) if self._held else sight, self._reward
            ),
            "profile": profile_view(game, eyes.reader),
        }

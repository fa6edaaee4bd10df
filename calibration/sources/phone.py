"""Fits a game's profile to one device, and fills the profile's gaps from that device's screen."""

from dataclasses import dataclass
from pathlib import Path

from calibration.check.picture import draw_fit
from calibration.check.report import Audit, Report
from calibration.learn.masks import wanted_digits, with_all_digits
from calibration.learn.numbers import widen_clipped
from calibration.learn.timer import timers
from calibration.sources import digits
from calibration.sources.prompter import Prompter
from calibration.sources.screen_learner import ScreenLearner
from calibration.sources.scripted_play import ScriptedPlay
from calibration.sources.speed import skip_black_streams, table, try_methods
from device_env.common.pictures import write_picture
from device_env.profiles.fit import Fit, save_fit
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS, TIMERS, UNKNOWN
from device_env.recovery.menus import MenuNavigator
from device_env.vision.perception import Snapshot

_REACTION_S = 2.5
_PLAY_S = 30
_PUSHES_PER_DIRECTION = 15
_REQUESTS = {FAIL: "Lose a game", SUCCESS: "Win a game"}


@dataclass(frozen=True)
class Result:
    fit: Fit
    fit_file: Path
    picture_file: Path
    report: Report


def calibrate_phone(
    navigator: MenuNavigator,
    prompter: Prompter,
    capture: str | None = None,
    control: str | None = None,
) -> Result:
    """A `capture` or `control` method that is given is kept, and no other is tried."""
    return _Calibration(navigator, prompter).run(capture, control)


class _Calibration:
    def __init__(self, navigator: MenuNavigator, prompter: Prompter) -> None:
        self._navigator, self._prompter = navigator, prompter
        self._learner, self._audit = ScreenLearner(navigator, prompter), Audit()
        self._seen = self._learner.seen
        self._play = ScriptedPlay(navigator, self._learner)
        self._reacted = False
        navigator.learn_unknown = self._learner.learn_unknown

    @property
    def _touch_confirmed(self) -> bool:
        return self._reacted or self._play.restarts > 0

    def run(self, capture: str | None, control: str | None) -> Result:
        methods = self._navigator.device.methods
        if methods and not capture:
            skip_black_streams(methods)
        self._reach_play()
        viewport = self._seen[PLAYING].viewport
        edges = (round(edge * viewport.scale[i % 2]) for i, edge in enumerate(viewport.area))
        left, top, right, bottom = edges
        self._prompter.say(
            f"Game area: about {right - left}x{bottom - top} at ({left}, {top}), on a screen of "
            f"{viewport.touch[0]}x{viewport.touch[1]}."
        )
        self._try_pause()
        self._learn_digits()
        self._widen_boxes(self._navigator.look())
        self._play_to_the_end()
        touch = methods.control if methods and not control else None
        if touch and len(touch.names) > 1 and not (self._touch_confirmed or self._play.stuck):
            # A server can drop every touch silently.
            touch.fall_back(f"The game reacted to no touch by {touch.names[0]}.")
            control = touch.names[0]
            self._try_pause()
            self._play_to_the_end()
        if self._touch_confirmed:
            self._prompter.say("Touch: the game reacted.")
        chosen = self._choose_methods(capture, control)
        if self._prompter.interactive:
            self._ask_for_screens()
        elif self._touch_confirmed and not self._play.stuck:
            self._navigator.restart()  # or a countdown could run out before training begins

        game, reader = self._navigator.game, self._navigator.perception.reader
        shares = [round(edge / viewport.frame[i % 2], 5) for i, edge in enumerate(viewport.area)]
        found = {"device": self._navigator.device.name, "screen": viewport.touch, "area": shares}
        fit = Fit.model_validate({**found, **chosen, "touch_confirmed": self._touch_confirmed})
        fit_file = save_fit(game, fit)
        write_picture(fit_file.with_suffix(".png"), draw_fit(game.profile, self._seen))
        for name, snapshot in self._seen.items():
            self._audit.add_screen(game, reader.read(snapshot.area), name)
        report = self._audit.report(game, self._learner.stale)
        return Result(fit, fit_file, fit_file.with_suffix(".png"), report)

    def _choose_methods(self, capture: str | None, control: str | None) -> dict[str, object]:
        """Returns what the fit keeps of the choice."""
        methods = self._navigator.device.methods
        if not (methods and self._touch_confirmed) or self._play.stuck:
            return {}
        self._prompter.say("Trying each way to capture and to touch.")
        trials, best = try_methods(self._navigator, methods, capture, control)
        self._prompter.say(table(trials, best))
        delay_ms = best.delay_ms and round(best.delay_ms)
        return {"capture": best.capture, "control": best.control, "touch_to_screen_ms": delay_ms}

    def _reach_play(self) -> None:
        navigator, profile = self._navigator, self._navigator.game.profile
        menus = profile.lobbies  # an end screen is taken for one only if play was seen to end in it
        navigator.wait_for_focus()
        self._widen_boxes(navigator.look())
        request = f"Open {profile.app or navigator.game.name}, and start a level"
        while (snapshot := navigator.try_to_learn(navigator.look(), menus)).screen == UNKNOWN:
            if not (self._prompter.interactive and self._prompter.ready(request)):
                self._prompter.say("Waiting for the game to show a known screen.")
                snapshot = navigator.known_snapshot(menus)
                break
            navigator.wait_for_focus()
        if snapshot.screen != PLAYING:
            snapshot = self._play.restart_from(snapshot)
        self._seen[PLAYING] = snapshot
        self._widen_boxes(snapshot)

    def _widen_boxes(self, snapshot: Snapshot) -> None:
        game, names = widen_clipped(self._navigator.game, snapshot.area)
        if names:
            self._navigator.adopt(game.save())
        for name in names:
            self._prompter.say(f"The number '{name}' was clipped by its box, which is now wider.")

    def _try_pause(self) -> None:
        """Leaves play by its button, which shows that touches arrive and brings up any menu."""
        navigator, learner = self._navigator, self._learner
        screens, before = navigator.game.profile.screens, navigator.look()
        menu = screens[PLAYING].leads_to
        if not screens[PLAYING].has_way_out or before.screen != PLAYING:
            return
        navigator.use_way_out(PLAYING, before)
        left = navigator.look_until(lambda snapshot: snapshot.screen != PLAYING, _REACTION_S)
        snapshot = learner.settled()
        if snapshot.screen not in (PLAYING, UNKNOWN):
            self._play.restart_from(snapshot)
        elif menu == PLAYING:
            self._reacted |= left.screen != PLAYING or _rewound(before, snapshot)
            navigator.known_snapshot()
        elif not navigator.perception.reader.knows(menu) and screens[menu].has_way_out:
            # The menu is not known yet, so its button has to show that it was there.
            again = learner.settled()
            navigator.use_way_out(menu, again)
            learner.settled()
            after = navigator.known_snapshot()
            came_and_went = learner.could_be(menu, snapshot) and after.screen == PLAYING
            if came_and_went:
                learner.learn(menu, snapshot, again, after)
            self._reacted |= came_and_went or _rewound(snapshot, after)
        elif navigator.perception.reader.knows(menu) and learner.has_lettering(menu, snapshot):
            learner.stale.add(menu)
            question = f"Is that the '{menu}' screen?"
            if self._prompter.interactive and self._prompter.agrees(question):
                learner.learn(menu, snapshot)
            navigator.use_way_out(menu, snapshot)
            learner.settled()

    def _learn_digits(self) -> None:
        navigator, prompter = self._navigator, self._prompter
        for font in navigator.game.profile.fonts:
            lines = {n: line for n, line in timers(navigator.game).items() if line.font == font}
            for name, line in lines.items():
                found = navigator.look().reading.measurements[name]
                unreadable = found.present and None in found.values.values()
                if wanted_digits(navigator.game, font) or unreadable:
                    prompter.say("Watching the timer run, to learn its digits.")
                    if masks := digits.watch_timer(self._play, line):
                        navigator.adopt(with_all_digits(navigator.game, font, masks).save())
                        prompter.say("Learned the digits 0 to 9.")
            asks = prompter.interactive and wanted_digits(navigator.game, font)
            if asks and prompter.ready("Play, so that the numbers change"):
                navigator.adopt(digits.ask_for_digits(self._play, font, prompter))

    def _play_to_the_end(self) -> None:
        """Pushes one way until the game ends, which brings up an end screen and its button."""
        play, game, restarts = self._play, self._navigator.game, self._play.restarts
        self._prompter.say(f"Playing for up to {_PLAY_S} s, to see the game end.")
        for pushes, snapshot in enumerate(play.watch(_PLAY_S, 1 / game.profile.rate_hz)):
            if play.restarts != restarts:
                break
            self._audit.add_played(game, snapshot.reading)
            earlier, now = self._seen[PLAYING].reading.values, snapshot.reading.values
            paid = [name for name in game.profile.reward.numbers if name not in TIMERS]
            self._reacted |= any(len({earlier[name], now[name]} - {None}) == 2 for name in paid)
            play.push(pushes // _PUSHES_PER_DIRECTION, snapshot)
        play.release()

    def _ask_for_screens(self) -> None:
        navigator, learner, prompter = self._navigator, self._learner, self._prompter
        for name in navigator.perception.reader.missing_screens():
            request = f"{_REQUESTS.get(name, 'Use the game')}, so that the '{name}' screen shows"
            while not navigator.perception.reader.knows(name) and prompter.ready(request):
                navigator.wait_for_focus()
                snapshot = navigator.look()
                if not (learner.could_be(name, snapshot) and learner.learn(name, snapshot)):
                    prompter.say(f"That looks like '{snapshot.screen}', or is moving. Try again.")


def _rewound(earlier: Snapshot, later: Snapshot) -> bool:
    for name, sign in TIMERS.items():
        first, second = earlier.reading.values.get(name), later.reading.values.get(name)
        if first is not None and second is not None and sign * (second - first) < 0:
            return True
    return False

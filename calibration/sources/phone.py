"""Fits a game's profile to one device, and fills the profile's gaps from that device's screen."""

from dataclasses import dataclass
from pathlib import Path

from calibration.check.picture import draw_fit
from calibration.check.report import Audit, Report
from calibration.learn.boxes import widen_clipped
from calibration.sources import digits
from calibration.sources.blind_play import BlindPlay
from calibration.sources.prompter import Guide
from calibration.sources.screen_learner import Meetings
from calibration.sources.speed import pass_over_black_streams, table, try_methods
from device_env.backends.android.methods import PhoneMethods
from device_env.common.pictures import write_picture
from device_env.profiles.fit import Fit, save_fit
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS, TIMERS, UNKNOWN
from device_env.recovery.menus import Player
from device_env.vision.perception import Sight

_REACTION_S = 2.5
_BLIND_PLAY_S = 30
_PUSHES_PER_DIRECTION = 15
_REQUESTS = {FAIL: "Lose a game", SUCCESS: "Win a game"}


@dataclass(frozen=True)
class Result:
    fit: Fit
    fit_file: Path
    picture_file: Path
    report: Report


def calibrate_phone(
    player: Player, guide: Guide, capture: str | None = None, control: str | None = None
) -> Result:
    """A `capture` or `control` method that is given is kept, and no other is tried."""
    return _Calibration(player, guide, (capture, control)).run()


class _Calibration:
    def __init__(self, player: Player, guide: Guide, only: tuple[str | None, str | None]) -> None:
        self._player, self._guide, self._only = player, guide, only
        self._meetings, self._audit = Meetings(player, guide), Audit()
        self._seen = self._meetings.seen
        self._play = BlindPlay(player, self._meetings)
        self._reacted = False
        player.meet = self._meetings.meet

    @property
    def _touch_confirmed(self) -> bool:
        return self._reacted or self._play.restarts > 0

    def run(self) -> Result:
        methods = self._player.device.source
        if isinstance(methods, PhoneMethods) and not self._only[0]:
            pass_over_black_streams(methods)
        self._reach_play()
        viewport = self._seen[PLAYING].viewport
        (left, top), (right, bottom) = (
            [round(viewport.area[i + j] * viewport.scale[j]) for j in (0, 1)] for i in (0, 2)
        )
        self._guide.say(
            f"Game area: about {right - left}x{bottom - top} at ({left}, {top}), on a screen of "
            f"{viewport.touch[0]}x{viewport.touch[1]}."
        )
        self._try_pause()
        self._learn_digits()
        self._widen_boxes(self._player.look())
        self._play_to_the_end()
        if isinstance(methods, PhoneMethods) and not (self._touch_confirmed or self._only[1]):
            self._try_other_touch(methods)
        if self._touch_confirmed:
            self._guide.say("Touch: the game reacted.")
        chosen = self._choose_methods()
        if self._guide.interactive:
            self._ask_for_screens()
        elif self._touch_confirmed and not self._play.stuck:
            self._player.restart()  # or a countdown could run out before training begins

        game = self._player.game
        shares = [round(edge / viewport.frame[i % 2], 5) for i, edge in enumerate(viewport.area)]
        found = {"device": self._player.device.name, "screen": viewport.touch, "area": shares}
        fit = Fit.model_validate({**found, **chosen, "touch_confirmed": self._touch_confirmed})
        fit_file = save_fit(game, fit)
        write_picture(fit_file.with_suffix(".png"), draw_fit(game.profile, self._seen))
        for name, sight in self._seen.items():
            self._audit.add_screen(game, self._player.eyes.reader.read(sight.area), name)
        report = self._audit.report(game, self._meetings.stale)
        return Result(fit, fit_file, fit_file.with_suffix(".png"), report)

    def _try_other_touch(self, methods: PhoneMethods) -> None:
        """A server can drop every touch without a word."""
        control = methods.control
        if len(control.names) > 1 and not self._play.stuck:
            control.fall_back(f"The game reacted to no touch by {control.names[0]}.")
            self._only = self._only[0], control.names[0]
            self._try_pause()
            self._play_to_the_end()

    def _choose_methods(self) -> dict[str, object]:
        """Returns what the fit keeps of the choice."""
        methods = self._player.device.source
        if not (isinstance(methods, PhoneMethods) and self._touch_confirmed) or self._play.stuck:
            return {}
        self._guide.say("Trying each way to capture and to touch.")
        trials, best = try_methods(self._player, methods, *self._only)
        self._guide.say(table(trials, best))
        delay_ms = best.delay_ms and round(best.delay_ms)
        return {"capture": best.capture, "control": best.control, "touch_to_screen_ms": delay_ms}

    def _reach_play(self) -> None:
        player, profile = self._player, self._player.game.profile
        menus = profile.lobbies  # an end screen is taken for one only if play was seen to end in it
        player.wait_for_focus()
        self._widen_boxes(player.look())
        request = f"Open {profile.app or player.game.name}, and start a level"
        while (sight := player.try_to_meet(player.look(), menus)).screen == UNKNOWN:
            if not (self._guide.interactive and self._guide.ready(request)):
                self._guide.say("Waiting for the game to show a known screen.")
                sight = player.known_sight(menus)
                break
            player.wait_for_focus()
        self._seen[PLAYING] = sight if sight.screen == PLAYING else self._play.restart_from(sight)
        self._widen_boxes(self._seen[PLAYING])

    def _widen_boxes(self, sight: Sight) -> None:
        game, names = widen_clipped(self._player.game, sight.area)
        if names:
            self._player.adopt(game.save())
        for name in names:
            self._guide.say(f"The number '{name}' was clipped by its box, which is now wider.")

    def _try_pause(self) -> None:
        """Leaves play by its button, which shows that touches arrive and brings up any menu."""
        player, meetings = self._player, self._meetings
        screens, before = player.game.profile.screens, player.look()
        menu = screens[PLAYING].leads_to
        if not screens[PLAYING].has_way_out or before.screen != PLAYING:
            return
        player.use_way_out(PLAYING, before)
        left = player.look_until(lambda sight: sight.screen != PLAYING, _REACTION_S)
        sight = meetings.settled()
        if sight.screen not in (PLAYING, UNKNOWN):
            self._play.restart_from(sight)
        elif menu == PLAYING:
            self._reacted |= left.screen != PLAYING or _rewound(before, sight)
            player.known_sight()
        elif not player.eyes.reader.knows(menu) and screens[menu].has_way_out:
            # The menu is not known yet, so its button has to show that it was there.
            again = meetings.settled()
            player.use_way_out(menu, again)
            meetings.settled()
            after = player.known_sight()
            came_and_went = meetings.could_be(menu, sight) and after.screen == PLAYING
            if came_and_went:
                meetings.learn(menu, sight, again, after)
            self._reacted |= came_and_went or _rewound(sight, after)
        elif player.eyes.reader.knows(menu) and meetings.has_lettering(menu, sight):
            meetings.stale.add(menu)
            if self._guide.interactive and self._guide.agrees(f"Is that the '{menu}' screen?"):
                meetings.learn(menu, sight, meetings.settled())
            player.use_way_out(menu, sight)
            meetings.settled()

    def _learn_digits(self) -> None:
        player, guide = self._player, self._guide
        for font in player.game.profile.fonts:
            for name in digits.timers(player.game, font):
                line = player.look().reading.lines[name]
                unreadable = line.present and None in line.values.values()
                if digits.wanted_digits(player, font) or unreadable:
                    guide.say("Watching the timer run, to learn its digits.")
                    if masks := digits.watch_timer(player, self._play, name):
                        player.adopt(digits.with_taught(player, font, masks).save())
                        guide.say("Learned the digits 0 to 9.")
            request = "Play, so that the numbers change"
            if digits.wanted_digits(player, font) and guide.interactive and guide.ready(request):
                player.adopt(digits.ask_for_digits(player, self._play, font, guide))

    def _play_to_the_end(self) -> None:
        """Pushes one way until the game ends, which brings up an end screen and its button."""
        play, game, restarts = self._play, self._player.game, self._play.restarts
        self._guide.say(f"Playing for up to {_BLIND_PLAY_S} s, to see the game end.")
        for pushes, sight in enumerate(play.watch(_BLIND_PLAY_S, 1 / game.profile.rate_hz)):
            if play.restarts != restarts:
                break
            self._audit.add_played(game, sight.reading)
            earlier, now = self._seen[PLAYING].reading.values, sight.reading.values
            paid = [name for name in game.profile.reward.numbers if name not in TIMERS]
            self._reacted |= any(len({earlier[name], now[name]} - {None}) == 2 for name in paid)
            play.push(pushes // _PUSHES_PER_DIRECTION, sight)
        play.let_go()

    def _ask_for_screens(self) -> None:
        player, meetings = self._player, self._meetings
        for name in player.eyes.reader.missing_screens():
            request = f"{_REQUESTS.get(name, 'Use the game')}, so that the '{name}' screen shows"
            while not player.eyes.reader.knows(name) and self._guide.ready(request):
                player.wait_for_focus()
                sight = player.look()
                if not (
                    meetings.could_be(name, sight)
                    and meetings.learn(name, sight, meetings.settled())
                ):
                    self._guide.say(f"That looks like '{sight.screen}', or is moving. Try again.")


def _rewound(earlier: Sight, later: Sight) -> bool:
    for name, sign in TIMERS.items():
        first, second = earlier.reading.values.get(name), later.reading.values.get(name)
        if first is not None and second is not None and sign * (second - first) < 0:
            return True
    return False

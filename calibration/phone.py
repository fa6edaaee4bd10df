"""Fits a game's profile to one phone, and fills the profile's gaps from that phone's screen."""

from dataclasses import dataclass
from pathlib import Path

from calibration.digits import learn_digits
from calibration.gaps import gaps
from calibration.guide import Guide
from calibration.picture import draw_fit
from calibration.screens import learn_screen, shows_ink
from calibration.speed import table, try_methods
from device_env import files
from device_env.actions import ActionMap
from device_env.fit import Fit, save_fit
from device_env.games import Game
from device_env.methods import PhoneMethods
from device_env.player import Player
from device_env.profile import FAIL, PLAYING, SUCCESS, UNKNOWN
from device_env.sight import Sight

_REACTION_S = 2.5
_SETTLE_S = 0.7
_BLIND_PLAY_S = 30
_PUSHES_PER_DIRECTION = 15
_REQUESTS = {FAIL: "Lose a game", SUCCESS: "Win a game"}


@dataclass(frozen=True)
class Result:
    fit: Fit
    fit_file: Path
    picture_file: Path
    warnings: list[str]


def calibrate_phone(
    player: Player, guide: Guide, capture: str | None = None, control: str | None = None
) -> Result:
    """A `capture` or `control` method that is given is kept, and no other is tried."""
    return _Calibration(player, guide, (capture, control)).run()


class _Calibration:
    def __init__(self, player: Player, guide: Guide, only: tuple[str | None, str | None]) -> None:
        self._player, self._guide, self._only = player, guide, only
        self._clock = player.device.clock
        self._seen: dict[str, Sight] = {}
        self._touch_confirmed = False

    def run(self) -> Result:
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
        if not self._touch_confirmed or (self._lacks(FAIL) and not self._guide.interactive):
            self._play_blindly()
        if self._touch_confirmed:
            self._guide.say("Touch: the game reacted.")
        chosen = self._choose_methods()
        if self._guide.interactive:
            self._ask_for_digits()
            self._ask_for_screens()

        game = self._player.game
        shares = [round(edge / viewport.frame[i % 2], 5) for i, edge in enumerate(viewport.area)]
        found = {"device": self._player.device.name, "screen": viewport.touch, "area": shares}
        fit = Fit.model_validate({**found, **chosen, "touch_confirmed": self._touch_confirmed})
        fit_file = save_fit(game, fit)
        files.write_picture(fit_file.with_suffix(".png"), draw_fit(game.profile, self._seen))
        return Result(
            fit, fit_file, fit_file.with_suffix(".png"), gaps(game, self._player.eyes.reader)
        )

    def _choose_methods(self) -> dict[str, object]:
        """Returns what the fit keeps of the choice."""
        methods = self._player.device.source
        if not (isinstance(methods, PhoneMethods) and self._touch_confirmed):
            return {}
        self._guide.say("Trying each way to capture and to touch.")
        trials, best = try_methods(self._player, methods, *self._only)
        self._guide.say(table(trials, best))
        delay_ms = best.delay_ms and round(best.delay_ms)
        return {"capture": best.capture, "control": best.control, "touch_to_screen_ms": delay_ms}

    def _reach_play(self) -> None:
        request = f"Open {self._player.game.profile.app} on the phone, and start a level"
        while (sight := self._player.look()).screen == UNKNOWN:
            if not (self._guide.interactive and self._guide.ready(request)):
                self._guide.say("Waiting for the game to show a known screen.")
                sight = self._player.known_sight()
                break
        if sight.screen != PLAYING:
            sight = self._restart_from(sight)
        self._seen[PLAYING] = sight

    def _try_pause(self) -> None:
        """Taps the pause button, which shows that touches arrive and brings up the pause menu."""
        screens = self._player.game.profile.screens
        playing, before = screens[PLAYING], self._player.look()
        if playing.button is None or before.screen != PLAYING:
            return
        self._player.tap(playing.button, before)
        self._player.look_until(lambda sight: sight.screen != PLAYING, _REACTION_S)
        sight = self._settled()
        if sight.screen not in (PLAYING, UNKNOWN):
            self._restart_from(sight)
        elif self._lacks(playing.leads_to) and (button := screens[playing.leads_to].button):
            # The menu is not known yet, so its button has to show that it was there.
            again = self._settled()
            self._player.tap(button, again)
            self._settled()
            after = self._player.known_sight()
            earlier, later = (s.reading.values.get("time") for s in (sight, after))
            rewound = earlier is not None and later is not None and later < earlier
            came_and_went = self._could_be(playing.leads_to, sight) and after.screen == PLAYING
            if came_and_went:
                self._learn(playing.leads_to, sight, again, after)
            self._touch_confirmed |= came_and_went or rewound

    def _play_blindly(self) -> None:
        """Pushes one way until the game ends, which brings up an end screen and its button."""
        profile = self._player.game.profile
        control = next(
            (c for c in profile.actions.values() if c.kind in ("swipe", "tap", "press")), None
        )
        if control is None:
            return
        self._guide.say(f"Playing for up to {_BLIND_PLAY_S} s, to see the game end.")
        actions, choices = ActionMap(control, False, profile.no_touch.values()), control.sizes()[0]
        until_s, pushes = self._clock.now() + _BLIND_PLAY_S, 0
        while (sight := self._player.look()).frame.time_s < until_s:
            if sight.screen == UNKNOWN:
                sight = self._identify_ending(self._settled())
            if sight.screen not in (PLAYING, UNKNOWN):
                self._restart_from(sight)
                return
            action = (1 + 3 * (pushes // _PUSHES_PER_DIRECTION)) % choices
            if sight.screen == PLAYING and (
                gesture := actions.gesture(action, sight.viewport.area.size)
            ):
                self._player.do(gesture, sight)
            pushes += 1
            self._clock.wait_until(sight.frame.time_s + 1 / profile.rate_hz)

    def _ask_for_digits(self) -> None:
        for font in self._player.game.profile.fonts:
            request = "Start a level that has a timer, and make one move so that it runs"
            if self._player.eyes.reader.missing_digits(font) and self._guide.ready(request):
                self._adopt(learn_digits(self._player, font, self._guide))

    def _ask_for_screens(self) -> None:
        for name in self._player.eyes.reader.missing_screens():
            request = f"{_REQUESTS.get(name, 'Use the phone')}, so that the '{name}' screen shows"
            while self._lacks(name) and self._guide.ready(request):
                sight = self._player.look()
                if not (self._could_be(name, sight) and self._learn(name, sight, self._settled())):
                    self._guide.say(f"That looks like '{sight.screen}', or is moving. Try again.")

    def _identify_ending(self, sight: Sight) -> Sight:
        """Learns the screen that play has just led to, if it has one end screen's lettering."""
        endings = [n for n in (FAIL, SUCCESS) if self._lacks(n) and self._shows_ink(n, sight)]
        if sight.screen != UNKNOWN or len(endings) != 1:
            return sight
        if self._guide.interactive and not self._guide.agrees(
            f"Is that the '{endings[0]}' screen?"
        ):
            return sight
        self._learn(endings[0], sight, self._settled())
        return self._player.look()

    def _could_be(self, name: str, sight: Sight) -> bool:
        """With the HUD showing, only the screen's own lettering sets it apart from play."""
        return sight.screen == UNKNOWN or (sight.screen == PLAYING and self._shows_ink(name, sight))

    def _shows_ink(self, name: str, sight: Sight) -> bool:
        template = self._player.game.profile.screens[name].template
        return template is not None and shows_ink(template, sight.area)

    def _learn(self, name: str, sight: Sight, again: Sight, *unlike: Sight) -> bool:
        others = [*unlike, *(other for screen, other in self._seen.items() if screen != name)]
        areas = [other.area for other in others]
        game = learn_screen(self._player.game, name, sight.area, again.area, areas)
        if game:
            self._adopt(game)
            self._seen[name] = sight
            self._guide.say(f"Captured the '{name}' screen.")
        return game is not None

    def _restart_from(self, sight: Sight) -> Sight:
        self._seen[sight.screen] = sight
        playing = self._player.restart()
        self._touch_confirmed = True
        return playing

    def _settled(self) -> Sight:
        """A sight from after any menu has finished sliding or fading in."""
        self._clock.wait_until(self._clock.now() + _SETTLE_S)
        return self._player.look()

    def _lacks(self, screen: str) -> bool:
        return screen in self._player.eyes.reader.missing_screens()

    def _adopt(self, game: Game) -> None:
        self._player = Player(self._player.device, game)

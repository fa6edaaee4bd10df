"""Learns the screens that play leads to, the first time that each comes up."""

from collections.abc import Sequence

from calibration.learn.templates import learn_screen, lettering_box
from calibration.sources.prompter import Guide
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS, UNKNOWN
from device_env.recovery.menus import Player
from device_env.vision.perception import Sight

_SETTLE_S = 0.7


class Meetings:
    """`seen` keeps a sight of each screen. `stale` names those whose template no longer fits.

    What it learns is saved at once, so `learning` is off while the game is an unsaved draft.
    """

    def __init__(self, player: Player, guide: Guide, learning: bool = True) -> None:
        self._player, self._guide, self._learning = player, guide, learning
        self.seen: dict[str, Sight] = {}
        self.stale: set[str] = set()

    def meet(self, names: Sequence[str]) -> None:
        """Learns the unknown screen that shows now, if it has the lettering of one of `names`."""
        sight = self._player.look()
        fitting = [name for name in names if self.has_lettering(name, sight)]
        screens = self._player.game.profile.screens
        if sight.screen == UNKNOWN and len({screens[n].counts_as or n for n in fitting}) == 1:
            self.learn(fitting[0], sight, self.settled())

    def meet_ending(self) -> None:
        """As `meet`, for a screen that play has just ended in. The user may be asked about it."""
        player, guide = self._player, self._guide
        endings, sight = player.game.profile.endings, self.settled()
        missing = [name for name in endings if not player.eyes.reader.knows(name)]
        self.meet(missing)
        if player.look().screen != UNKNOWN:
            return
        self.stale |= {n for n in endings if n not in missing and self.has_lettering(n, sight)}
        screens = player.game.profile.screens
        if guide.interactive and guide.agrees("Play has stopped. Has the game ended?"):
            outcome = SUCCESS if guide.agrees("Was that a win?") else FAIL
            names = [n for n in (*self.stale, *missing, *endings) if screens[n].template]
            if name := next((n for n in names if (screens[n].counts_as or n) == outcome), None):
                self.learn(name, player.look(), self.settled())
        elif not (guide.interactive or self.stale) and FAIL in missing:
            template = screens[FAIL].template
            if template and template.ink is None:  # blind play is next to certain to lose
                self.learn(FAIL, player.look(), self.settled())

    def has_lettering(self, name: str, sight: Sight) -> bool:
        template = self._player.game.profile.screens[name].template
        return template is not None and lettering_box(template, sight.area) is not None

    def could_be(self, name: str, sight: Sight) -> bool:
        """With the HUD showing, only the screen's own lettering sets it apart from play."""
        lettered = sight.screen == PLAYING and self.has_lettering(name, sight)
        return sight.screen == UNKNOWN or lettered

    def learn(self, name: str, sight: Sight, again: Sight, *unlike: Sight) -> bool:
        others = [*unlike, *(other for screen, other in self.seen.items() if screen != name)]
        areas = [other.area for other in others]
        game = (
            learn_screen(self._player.game, name, sight.area, again.area, areas)
            if self._learning
            else None
        )
        if game:
            self._player.adopt(game)
            self.seen[name] = again
            self.stale.discard(name)
            self._guide.say(f"Captured the '{name}' screen.")
        return game is not None

    def settled(self) -> Sight:
        """A sight from after any menu has finished sliding or fading in."""
        return self._player.look(self._player.device.clock.now() + _SETTLE_S)

"""Labels the screens that play leads to as each first comes up, and has them learned."""

from collections.abc import Sequence

from calibration.learn.screens import lettering_box, recapture
from calibration.sources.prompter import Prompter
from device_env.profiles.profile import FAIL, PLAYING, SUCCESS, UNKNOWN
from device_env.recovery.menus import MenuNavigator
from device_env.vision.perception import Snapshot

_SETTLE_S = 0.7


class ScreenLearner:
    """`seen` keeps a snapshot of each screen. `stale` names those whose template no longer fits.

    What it learns is saved at once, so `learning` is off while the game is an unsaved draft.
    """

    def __init__(self, navigator: MenuNavigator, prompter: Prompter, learning: bool = True) -> None:
        self._navigator, self._prompter, self._learning = navigator, prompter, learning
        self.seen: dict[str, Snapshot] = {}
        self.stale: set[str] = set()

    def learn_unknown(self, names: Sequence[str]) -> None:
        """Learns the unknown screen that shows now, if it has the lettering of one of `names`."""
        snapshot = self._navigator.look()
        fitting = [name for name in names if self.has_lettering(name, snapshot)]
        outcomes = set(map(self._navigator.game.profile.counted_as, fitting))
        if snapshot.screen == UNKNOWN and len(outcomes) == 1:
            self.learn(fitting[0], snapshot)

    def learn_ending(self) -> None:
        """As `learn_unknown`, for a screen that play has just ended in. The user may be asked."""
        navigator, prompter = self._navigator, self._prompter
        endings, snapshot = navigator.game.profile.endings, self.settled()
        missing = [name for name in endings if not navigator.perception.reader.knows(name)]
        self.learn_unknown(missing)
        if navigator.look().screen != UNKNOWN:
            return
        self.stale |= {n for n in endings if n not in missing and self.has_lettering(n, snapshot)}
        profile = navigator.game.profile
        if prompter.interactive and prompter.agrees("Play has stopped. Has the game ended?"):
            outcome = SUCCESS if prompter.agrees("Was that a win?") else FAIL
            names = [n for n in (*self.stale, *missing, *endings) if profile.screens[n].template]
            if name := next((n for n in names if profile.counted_as(n) == outcome), None):
                self.learn(name, navigator.look())
        elif not (prompter.interactive or self.stale) and FAIL in missing:
            template = profile.screens[FAIL].template
            if template and template.ink is None:  # scripted play is next to certain to lose
                self.learn(FAIL, navigator.look())

    def has_lettering(self, name: str, snapshot: Snapshot) -> bool:
        template = self._navigator.game.profile.screens[name].template
        return template is not None and lettering_box(template, snapshot.area) is not None

    def could_be(self, name: str, snapshot: Snapshot) -> bool:
        """With the HUD showing, only the screen's own lettering sets it apart from play."""
        lettered = snapshot.screen == PLAYING and self.has_lettering(name, snapshot)
        return snapshot.screen == UNKNOWN or lettered

    def learn(
        self, name: str, snapshot: Snapshot, again: Snapshot | None = None, *unlike: Snapshot
    ) -> bool:
        """The template must also match `again`, which by default is taken once it has settled."""
        again = again or self.settled()
        others = [*unlike, *(other for screen, other in self.seen.items() if screen != name)]
        game, areas = self._navigator.game, [other.area for other in others]
        draft = recapture(game, name, snapshot.area, again.area, areas) if self._learning else None
        if draft is None:
            return False
        self._navigator.adopt(draft.save())
        self.seen[name] = again
        self.stale.discard(name)
        self._prompter.say(f"Captured the '{name}' screen.")
        return True

    def settled(self) -> Snapshot:
        """A snapshot from after any menu has finished sliding or fading in."""
        return self._navigator.look(self._navigator.device.clock.now() + _SETTLE_S)

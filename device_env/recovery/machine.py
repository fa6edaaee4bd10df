"""Gets play going again after any trouble: it waits, reconnects, unlocks or relaunches.

It never touches the screen itself. docs/unattended.md lists each trouble and its remedy.
"""

import logging
from collections.abc import Callable

from device_env.common.errors import DeviceError, Refused, Trouble
from device_env.common.pixels import resized
from device_env.profiles.profile import UNKNOWN
from device_env.recovery.actions import IN_THE_GAME, Remedies
from device_env.recovery.events import RESUMED, Event
from device_env.recovery.health import Care, Lookout
from device_env.recovery.menus import Player
from device_env.vision.perception import Sight

PATIENCE_S = 120
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 2
_THAW_S = 10  # for a frozen game to move again, before its own way to restart is tried
_PRIVATE = ("backgrounded", "call", "locked")


class Keeper:
    """Until it is `trusted`, which the first play makes it, a wrong set-up is an error at once.

    `on_wait` is called as it waits, and may raise to end that.
    """

    def __init__(self, player: Player, care: Care) -> None:
        self._player, self._device = player, player.device
        self._handset, self._app = player.device.handset, player.game.profile.app
        self._patience_s = PATIENCE_S if care.patience_s is None else care.patience_s
        handset, clock = self._handset, self._device.clock
        self._lookout = Lookout(handset, self._app, care, clock) if handset else None
        self.on_event: Callable[[Event], None] = _warn
        self.on_wait: Callable[[], None] = lambda: None
        self.trusted = self._started = False
        self._trouble: Trouble | None = None
        self._since_s, self._remedies = 0.0, Remedies(player)
        self._reported: set[str] = set()
        self.thawed: Callable[[Sight], bool] = lambda sight: True
        player.guard, player.on_unknown = self._guard, self._on_unknown

    def begin(self, restart: Callable[[], Sight]) -> Sight:
        """The first sight of a new game, however long that takes."""
        clock, pause_s = self._device.clock, _FIRST_PAUSE_S
        while True:
            try:
                self._start()
                if self._trouble:
                    self._mend(self._trouble)
                sight = restart()
                break
            except Refused:
                raise
            except DeviceError as error:
                trouble = self.note(error)
                waited_s = clock.now() - self._since_s
                if waited_s >= self._patience_for(trouble):
                    long = f" That has lasted {waited_s:,.0f} s." * self.trusted
                    raise DeviceError(f"{trouble}{long}") from error
            self.on_wait()
            clock.wait_until(clock.now() + pause_s)
            pause_s = min(1.3 * pause_s, _LONGEST_PAUSE_S)
        if self._trouble:
            message = f"Play goes on after {clock.now() - self._since_s:,.0f} s."
            self.report(Trouble(RESUMED, message), sight)
        self._trouble, self.trusted = None, True
        self._reported.clear()
        self._remedies.worked()
        return sight

    def note(self, error: DeviceError, sight: Sight | None = None) -> Trouble:
        """Takes what has stopped play. Each kind is reported once until play goes on."""
        trouble = error if isinstance(error, Trouble) else Trouble("lost", str(error))
        if trouble.kind in IN_THE_GAME and self._lookout:
            try:
                trouble = self._lookout.ask(thoroughly=True) or trouble
            except DeviceError as gone:
                trouble = Trouble("lost", str(gone))
        if self._trouble is None:
            self._since_s = self._device.clock.now()
        if not (
            trouble.kind in IN_THE_GAME and self._trouble and self._trouble.kind in IN_THE_GAME
        ):
            self._remedies.wind_up()
        self._trouble = trouble
        if trouble.kind not in self._reported:
            self._reported.add(trouble.kind)
            self.report(trouble, sight, in_the_game=trouble.kind in IN_THE_GAME)
        return trouble

    def report(self, trouble: Trouble, sight: Sight | None, in_the_game: bool = False) -> None:
        """A picture may show the user's own affairs, unless it is known to be of the game."""
        clock, sight = self._device.clock, sight or self._player.last_sight
        picture = sight.frame.image if sight else None
        known = sight is not None and sight.screen != UNKNOWN and trouble.kind not in _PRIVATE
        if picture is not None and not (in_the_game or known):
            height, width = picture.shape[:2]
            picture = resized(picture, max(1, 24 * width // height), 24)
        self.on_event(
            Event(trouble.kind, str(trouble), clock.started_unix_s + clock.now(), picture)
        )

    def close(self) -> None:
        if self._lookout and self._handset:
            self._lookout.close()
            if self._started and self._device.real_time:
                self._handset.put_back()

    def _start(self) -> None:
        if self._started or not (self._handset and self._lookout):
            return
        if self._device.real_time:
            self._handset.press("nothing")  # so that a phone that refuses touches says so now
            self._handset.keep_awake()
            self._lookout.start_thread()
        self._started = True
        if trouble := self._lookout.ask(thoroughly=True):
            raise trouble

    def _patience_for(self, trouble: Trouble) -> float:
        if self.trusted or trouble.kind in ("heat", "battery", "locked"):
            return self._patience_s
        return min(self._patience_s, 20) if trouble.kind in ("backgrounded", "crashed") else 0

    def _guard(self) -> None:
        if self._lookout and (trouble := self._lookout.newest()):
            raise trouble

    def _on_unknown(self, sight: Sight) -> None:
        if self.trusted:
            self.note(Trouble("unknown-screen", "A screen that the profile lacks is up."), sight)

    def _mend(self, trouble: Trouble) -> None:
        """Raises what is still wrong."""
        handset, lookout = self._handset, self._lookout
        if handset is None or lookout is None:
            return
        if trouble.kind == "lost":
            handset.reconnect()
            self._trouble = Trouble("found", "")
        if found := lookout.ask(thoroughly=True):
            self._remedy(self.note(found))
            if found := lookout.ask(thoroughly=True):
                raise found
        elif trouble.kind in IN_THE_GAME:
            if self._remedies.is_due("renew", 0, 5):
                handset.renew()
            self._remedy(trouble)
            young = self._device.clock.now() - self._since_s < _THAW_S
            if trouble.kind == "frozen" and young and not self.thawed(self._player.look()):
                raise trouble

    def _remedy(self, trouble: Trouble) -> None:
        if self._remedies.apply(trouble, self.trusted, self._reported):
            self._reported.add("backgrounded")
            self.trusted = True


def _warn(event: Event) -> None:
    logging.getLogger(__name__).warning(event.message)

"""Gets play going again after any fault: it waits, reconnects, unlocks or relaunches.

It never touches the screen itself. docs/unattended.md lists each fault and its remedy.
"""

import logging
from collections.abc import Callable

from device_env.common.errors import DeviceError, Fault, Refused
from device_env.common.pixels import resized
from device_env.profiles.profile import UNKNOWN
from device_env.recovery.actions import IN_THE_GAME, RecoveryActions
from device_env.recovery.events import RESUMED, Event
from device_env.recovery.health import HealthLimits, HealthMonitor
from device_env.recovery.menus import MenuNavigator
from device_env.vision.perception import Snapshot

PATIENCE_S = 120
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.25, 2
_THAW_S = 10  # for a frozen game to move again, before its own way to restart is tried
_PRIVATE = ("backgrounded", "call", "locked")


class Recovery:
    """Until it is `trusted`, which the first play makes it, a wrong set-up is an error at once.

    `on_wait` is called as it waits, and may raise to end that.
    """

    def __init__(self, navigator: MenuNavigator, care: HealthLimits) -> None:
        self._navigator, self._device = navigator, navigator.device
        self._system, self._app = navigator.device.system, navigator.game.profile.app
        self._patience_s = PATIENCE_S if care.patience_s is None else care.patience_s
        system, clock = self._system, self._device.clock
        self._monitor = HealthMonitor(system, self._app, care, clock) if system else None
        self.on_event: Callable[[Event], None] = _warn
        self.on_wait: Callable[[], None] = lambda: None
        self.trusted = self._started = False
        self._fault: Fault | None = None
        self._since_s, self._actions = 0.0, RecoveryActions(navigator)
        self._reported: set[str] = set()
        self.thawed: Callable[[Snapshot], bool] = lambda snapshot: True
        navigator.guard, navigator.on_unknown = self._guard, self._on_unknown

    def begin(self, restart: Callable[[], Snapshot]) -> Snapshot:
        """The first snapshot of a new game, however long that takes."""
        clock, pause_s = self._device.clock, _FIRST_PAUSE_S
        while True:
            try:
                self._start()
                if self._fault:
                    self._recover(self._fault)
                snapshot = restart()
                break
            except Refused:
                raise
            except DeviceError as error:
                fault = self.note(error)
                waited_s = clock.now() - self._since_s
                if waited_s >= self._patience_for(fault):
                    long = f" That has lasted {waited_s:,.0f} s." * self.trusted
                    raise DeviceError(f"{fault}{long}") from error
            self.on_wait()
            clock.wait_until(clock.now() + pause_s)
            pause_s = min(1.3 * pause_s, _LONGEST_PAUSE_S)
        if self._fault:
            message = f"Play goes on after {clock.now() - self._since_s:,.0f} s."
            self.report(Fault(RESUMED, message), snapshot)
        self._fault, self.trusted = None, True
        self._reported.clear()
        self._actions.worked()
        return snapshot

    def note(self, error: DeviceError, snapshot: Snapshot | None = None) -> Fault:
        """Takes what has stopped play. Each kind is reported once until play goes on."""
        fault = error if isinstance(error, Fault) else Fault("lost", str(error))
        if fault.kind in IN_THE_GAME and self._monitor:
            try:
                fault = self._monitor.ask(thoroughly=True) or fault
            except DeviceError as gone:
                fault = Fault("lost", str(gone))
        if self._fault is None:
            self._since_s = self._device.clock.now()
        if not (fault.kind in IN_THE_GAME and self._fault and self._fault.kind in IN_THE_GAME):
            self._actions.wind_up()
        self._fault = fault
        if fault.kind not in self._reported:
            self._reported.add(fault.kind)
            self.report(fault, snapshot, in_the_game=fault.kind in IN_THE_GAME)
        return fault

    def report(self, fault: Fault, snapshot: Snapshot | None, in_the_game: bool = False) -> None:
        """A picture may show the user's own affairs, unless it is known to be of the game."""
        clock, snapshot = self._device.clock, snapshot or self._navigator.last_snapshot
        picture = snapshot.frame.image if snapshot else None
        known = snapshot is not None and snapshot.screen != UNKNOWN and fault.kind not in _PRIVATE
        if picture is not None and not (in_the_game or known):
            height, width = picture.shape[:2]
            picture = resized(picture, max(1, 24 * width // height), 24)
        self.on_event(Event(fault.kind, str(fault), clock.started_unix_s + clock.now(), picture))

    def close(self) -> None:
        if self._monitor and self._system:
            self._monitor.close()
            if self._started and self._device.real_time:
                self._system.put_back()

    def _start(self) -> None:
        if self._started or not (self._system and self._monitor):
            return
        if self._device.real_time:
            self._system.press("nothing")  # so that a phone that refuses touches says so now
            self._system.keep_awake()
            self._monitor.start_thread()
        self._started = True
        if fault := self._monitor.ask(thoroughly=True):
            raise fault

    def _patience_for(self, fault: Fault) -> float:
        if self.trusted or fault.kind in ("heat", "battery", "locked"):
            return self._patience_s
        return min(self._patience_s, 20) if fault.kind in ("backgrounded", "crashed") else 0

    def _guard(self) -> None:
        if self._monitor and (fault := self._monitor.newest()):
            raise fault

    def _on_unknown(self, snapshot: Snapshot) -> None:
        if self.trusted:
            self.note(Fault("unknown-screen", "A screen that the profile lacks is up."), snapshot)

    def _recover(self, fault: Fault) -> None:
        """Raises what is still wrong."""
        system, monitor = self._system, self._monitor
        if system is None or monitor is None:
            return
        if fault.kind == "lost":
            system.reconnect()
            self._fault = Fault("found", "")
        if found := monitor.ask(thoroughly=True):
            self._remedy(self.note(found))
            if found := monitor.ask(thoroughly=True):
                raise found
        elif fault.kind in IN_THE_GAME:
            if self._actions.is_due("renew", 0, 5):
                system.renew()
            self._remedy(fault)
            young = self._device.clock.now() - self._since_s < _THAW_S
            if fault.kind == "frozen" and young and not self.thawed(self._navigator.look()):
                raise fault

    def _remedy(self, fault: Fault) -> None:
        if self._actions.apply(fault, self.trusted, self._reported):
            self._reported.add("backgrounded")
            self.trusted = True


def _warn(event: Event) -> None:
    logging.getLogger(__name__).warning(event.message)

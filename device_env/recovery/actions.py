"""What is done to a phone to mend a fault, and how often."""

from collections.abc import Set

from device_env.common.errors import Fault
from device_env.recovery.menus import MenuNavigator

# A remedy's first use, and then the pauses between uses, which double.
_LAUNCH_AFTER_S, _BACK_AFTER_S, _AFRESH_AFTER_S, _LONGEST_BETWEEN_S = 1, 35, 60, 900
_SETTLED_S = 60  # of play, after which leaving the game is no longer taken for a habit
IN_THE_GAME = ("unknown-screen", "stuck", "frozen", "button")


class RecoveryActions:
    """Each has its own back-off."""

    def __init__(self, navigator: MenuNavigator) -> None:
        self._navigator, self._device, self._now_s = (
            navigator,
            navigator.device,
            navigator.device.clock.now,
        )
        self._due_s: dict[str, tuple[float, float]] = {}  # each remedy's next use, and its pause
        self._launches = 0
        self._launch_after_s, self._launched_s = float(_LAUNCH_AFTER_S), -float("inf")

    def worked(self) -> None:
        self._due_s.clear()
        self._launches = 0

    def apply(self, fault: Fault, trusted: bool, reported: Set[str]) -> bool:
        """Returns whether it has left the game on purpose. `reported` are the kinds so far."""
        system, app, now_s = self._device.system, self._navigator.game.profile.app, self._now_s()
        assert system
        if fault.kind == "locked":
            if not system.keyguard().secure and self.is_due("unlock", 0, 2):
                system.unlock()
        elif app and fault.kind in ("heat", "battery"):
            if self.is_due("rest", 0, 60) and system.shows(app):
                system.press("home")  # a game that is drawn stays hot
                return True
        elif not (app and trusted):
            return False  # a profile is not to open an app that the user has not
        elif fault.kind in IN_THE_GAME:
            if self.is_due("afresh"):
                system.launch(app, afresh=True)
                self._due_s["back"] = now_s + _BACK_AFTER_S, _LONGEST_BETWEEN_S
            elif self.is_due("back") and system.shows(app):
                system.press("back")
        elif fault.kind != "call":
            # Someone who keeps leaving the game wants their phone, and gets it for ever longer.
            left = fault.kind == "backgrounded" and not reported & {"heat", "battery"}
            if now_s - self._launched_s > _SETTLED_S:
                self._launch_after_s = _LAUNCH_AFTER_S
            if self.is_due("launch", self._launch_after_s * left, 3):
                # The notifications stay open over a launch, and a sheet comes back with its app.
                if self._launches:
                    system.close_notifications()
                system.launch(app, afresh=fault.kind == "crashed" or self._launches >= 2)
                self._launches += 1
                if left:
                    self._launched_s = now_s
                    self._launch_after_s = min(2 * self._launch_after_s, _SETTLED_S / 2)
        return False

    def wind_up(self) -> None:
        """Without the screens before play, a restarted app may be a dead end, so that waits."""
        now_s = self._now_s()
        afresh_s = _AFRESH_AFTER_S * (1 if self._navigator.game.profile.lobbies else 3)
        self._due_s["back"] = now_s + _BACK_AFTER_S, _LONGEST_BETWEEN_S
        self._due_s["afresh"] = now_s + afresh_s, 2 * afresh_s

    def is_due(self, remedy: str, first_s: float = 0, pause_s: float = 0) -> bool:
        """Unless it is wound up, `first_s` counts from when it is first asked about."""
        now_s = self._now_s()
        due_s, pause_s = self._due_s.setdefault(remedy, (now_s + first_s, pause_s))
        if now_s >= due_s:
            self._due_s[remedy] = now_s + pause_s, min(2 * pause_s, _LONGEST_BETWEEN_S)
        return now_s >= due_s

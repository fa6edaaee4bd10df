"""A phone apart from its screen: what state it is in, and the few things that we do to mend it."""

import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from device_env.backends.android import status
from device_env.backends.android.adb import Result
from device_env.backends.controller import injection_refused
from device_env.common import files
from device_env.common.errors import DeviceError, Refused

_KEYS = {"nothing": "0", "home": "3", "back": "4", "wake": "224"}
_STAY_ON, _ANY_CHARGER = "stay_on_while_plugged_in", "7"
_LAUNCHER = "android.intent.category.LAUNCHER"
_OPENS_AN_APP = ("-a", "android.intent.action.MAIN", "-c", _LAUNCHER)


def phone_file(serial: str, suffix: str) -> Path:
    """Where this user's programs keep something about a phone."""
    name = hashlib.sha256(serial.encode(errors="replace")).hexdigest()[:16]
    return platformdirs.user_cache_path("balloma-agent") / "phones" / f"{name}{suffix}"


@dataclass
class AndroidSystem:
    """`reconnect` opens capture and touch afresh, and `renew` only the stream.

    Every call raises `DeviceError` if the phone is gone.
    """

    serial: str
    run: Callable[[Sequence[str]], Result]
    reconnect: Callable[[], None]
    renew: Callable[[], None]
    _section = "displays"  # has the focus from Android 10, and `windows` before

    def focus(self) -> list[str]:
        """The titles of the focused windows: one for each display, or none."""
        for section in (self._section, "windows" if self._section == "displays" else "displays"):
            if "mCurrentFocus" in (text := self.run(["dumpsys", "window", section]).text):
                self._section = section
                return status.parse_focus(text)
        return []

    def shows(self, app: str) -> bool:
        """Unlike the lack of an obstruction, this is certain."""
        return any(title.startswith(f"{app}/") for title in self.focus())

    def keyguard(self) -> status.Keyguard:
        return status.parse_keyguard(
            self.run(["dumpsys", "window", "policy"]).text, self.run(["dumpsys", "power"]).text
        )

    def health(self) -> status.Health:
        return status.parse_health(
            self.run(["dumpsys", "battery"]).text, self.run(["dumpsys", "thermalservice"]).text
        )

    def has_ended(self, app: str) -> bool:
        """False also where that cannot be told, before Android 7."""
        result = self.run(["pidof", app])
        return result.status == 1 and not result.text.strip()

    def press(self, key: str) -> None:
        if "INJECT_EVENTS" in self.run(["input", "keyevent", _KEYS[key]]).text:
            raise Refused(injection_refused(self.serial))

    def unlock(self) -> None:
        """Only a lock screen without a PIN gives way."""
        self.press("wake")
        self.run(["wm", "dismiss-keyguard"])

    def close_notifications(self) -> None:
        self.run(["cmd", "statusbar", "collapse"])

    def launch(self, app: str, afresh: bool = False) -> None:
        """As its icon does, so an app that is running comes back where it was."""
        if afresh:
            self.run(["am", "force-stop", app])
        said = self.run(["cmd", "package", "resolve-activity", "--brief", *_OPENS_AN_APP, app]).text
        if found := re.search(rf"^{re.escape(app)}/[\w.$]+(?=\r?$)", said, re.MULTILINE):
            self.run(["am", "start", *_OPENS_AN_APP, "-n", found[0]])
        elif "No activity found" not in said:
            # Before Android 7. The monkey frees the rotation lock as it leaves, so that is kept.
            turns = self.run(["settings", "get", "system", "accelerometer_rotation"]).text.strip()
            self.run(["monkey", "-p", app, "-c", _LAUNCHER, "1"])
            if turns.isdecimal():
                self.run(["settings", "put", "system", "accelerometer_rotation", turns])

    def keep_awake(self) -> None:
        """The old value is noted on disk first, so that a later run can put it back if we die."""
        note = phone_file(self.serial, ".awake")
        was = self.run(["settings", "get", "global", _STAY_ON]).text.strip()
        if was.isdecimal() and was != _ANY_CHARGER:
            files.write_atomically(note, was.encode())
            self.run(["settings", "put", "global", _STAY_ON, _ANY_CHARGER])

    def put_back(self) -> None:
        note = phone_file(self.serial, ".awake")
        with suppress(DeviceError, OSError):
            was = note.read_text(errors="replace")
            if not (
                was.isdecimal() and self.run(["settings", "put", "global", _STAY_ON, was]).status
            ):
                note.unlink()

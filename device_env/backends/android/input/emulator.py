"""Tilt through the Android emulator's console. A retail phone has no way to be tilted."""

import contextlib
import math
import re
import socket
import threading
import time
from pathlib import Path

from device_env.backends.android.adb import AdbPhone
from device_env.backends.android.status import query_display
from device_env.common.errors import DeviceError
from device_env.controls.gestures import Tilt

_GRAVITY = 9.81
_TIMEOUT_S = 3
_REQUERY_S = 5


def console_port(serial: str) -> int | None:
    match = re.fullmatch(r"emulator-([0-9]{1,5})", serial)
    return int(match[1]) if match else None


def has_console(serial: str) -> bool:
    """Other makers' emulators take such a serial too, and may have none."""
    if (port := console_port(serial)) is None:
        return False
    try:
        socket.create_connection(("127.0.0.1", port), _TIMEOUT_S).close()
    except (OSError, OverflowError):
        return False
    return True


def acceleration(tilt: Tilt, rotation: int) -> tuple[float, float, float]:
    """What the accelerometer reads. Its axes are fixed to the body, and it reads uphill."""
    u, v = tilt.right, tilt.down
    x, y = ((-u, v), (v, u), (u, -v), (-v, -u))[rotation]
    return x, y, math.sqrt(max(0.0, _GRAVITY**2 - u * u - v * v))


class EmulatorTilt:
    """Connects with the first tilt, so that a run without any needs no console."""

    def __init__(self, phone: AdbPhone, port: int) -> None:
        self._phone, self._port = phone, port
        self._console: socket.socket | None = None
        self._rotation, self._asked_at = 0, time.monotonic()

    def tilt(self, tilt: Tilt) -> None:
        if self._console is None:
            self._ask_rotation()
        elif time.monotonic() - self._asked_at > _REQUERY_S:
            self._asked_at = time.monotonic()
            threading.Thread(target=self._ask_rotation, daemon=True).start()  # too slow for a step
        try:
            console = self._console or self._connect()
            x, y, z = acceleration(tilt, self._rotation)
            self._command(console, f"sensor set acceleration {x:.4f}:{y:.4f}:{z:.4f}")
        except OSError as error:
            self.close()
            raise DeviceError(
                f"The console of {self._phone.serial} does not answer on port {self._port} "
                f"({error}). The emulator must run on this computer."
            ) from error

    def close(self) -> None:
        if self._console:
            with contextlib.suppress(OSError, DeviceError), self._console as console:
                self._console = None
                self._command(console, f"sensor set acceleration 0:0:{_GRAVITY}")

    def _ask_rotation(self) -> None:
        with contextlib.suppress(DeviceError):  # capture reports a phone that is gone
            self._rotation = query_display(self._phone).rotation or 0

    def _connect(self) -> socket.socket:
        self._console = console = socket.create_connection(("127.0.0.1", self._port), _TIMEOUT_S)
        console.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if "Authentication required" in self._reply(console):
            path = Path.home() / ".emulator_console_auth_token"
            if not path.is_file():
                raise DeviceError(
                    f"The emulator wants the token in {path}, which is missing. "
                    "Start the emulator as this user."
                )
            self._command(console, f"auth {path.read_text().strip()}")
        return console

    def _command(self, console: socket.socket, line: str) -> None:
        console.sendall(f"{line}\n".encode())
        self._reply(console)

    def _reply(self, console: socket.socket) -> str:
        text = ""
        while not (end := re.search(r"^(OK|KO[^\r\n]*)\r?\n", text, re.MULTILINE)):
            if not (chunk := console.recv(4096)) or len(text) > 1 << 16:
                raise ConnectionError("it hung up")
            text += chunk.decode(errors="replace")
        if end[1] != "OK":
            raise DeviceError(
                f"The console of {self._phone.serial} said '{end[1]}'. Restart the emulator."
            )
        return text

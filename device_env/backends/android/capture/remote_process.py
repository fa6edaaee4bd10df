"""A program that stays running on the phone, and serves a socket there."""

import contextlib
import socket
import threading
import time
from collections import deque

from device_env.backends.android.adb import AdbPhone
from device_env.backends.android.capture.stream import Connection
from device_env.common.errors import DeviceError

_START_S = 8
_RETRY_S = 0.05


class RemoteProcess:
    """It lives as long as `link`. Its output is drained, or it would block; the last is kept."""

    def __init__(self, phone: AdbPhone, link: Connection, command: str) -> None:
        self._phone, self._link = phone, link
        self.log: deque[str] = deque(maxlen=100)
        shell = link.own(phone.open(f"shell:{command}"))
        self._reader = threading.Thread(target=self._read, args=(shell,), daemon=True)
        self._reader.start()

    def connect(self, name: str) -> socket.socket:
        """Connects to its abstract socket, waiting while it starts."""
        deadline = time.monotonic() + _START_S
        while self._reader.is_alive() and time.monotonic() < deadline:
            with contextlib.suppress(DeviceError):
                return self._link.own(self._phone.open(f"localabstract:{name}"))
            time.sleep(_RETRY_S)
        raise DeviceError(f"it did not start{self.log_excerpt()}")

    def wait(self, timeout_s: float) -> None:
        """Until it has ended."""
        self._reader.join(timeout_s)

    def log_excerpt(self) -> str:
        lines = list(self.log)
        said = [line for line in lines if "ERROR" in line][:1] or lines[-1:]
        return f" ({said[0]})" if said else ""

    def _read(self, shell: socket.socket) -> None:
        with contextlib.suppress(OSError), shell.makefile("rb") as output:
            while line := output.readline(1000):
                self.log.append(line.decode(errors="replace").strip())

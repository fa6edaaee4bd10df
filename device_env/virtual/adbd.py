"""Serves the virtual phone on loopback in adbd's wire protocol, so that `adb connect` takes it."""

import contextlib
import itertools
import os
import socket
import socketserver
import struct
import threading
from dataclasses import dataclass, field

from device_env.virtual.shell import Output, Shell

_HEADER = struct.Struct("<4sIIIII")  # command, two arguments, length, checksum, command inverted
_VERSION = 0x01000001  # from this version on, checksums are not looked at
_MAX_PAYLOAD = 1 << 20
_SHELL_PACKET = 1 << 16
_ACK_TIMEOUT_S = 60


class AdbDaemon(socketserver.ThreadingTCPServer):
    """Port 0 takes a free one. Unless `authorized`, its prompt is never accepted."""

    daemon_threads = True
    allow_reuse_address = os.name != "nt"  # on Windows this would let two phones share a port

    def __init__(self, shell: Shell, port: int, authorized: bool = True) -> None:
        self.shell, self.authorized = shell, authorized
        self.links: set[socket.socket] = set()
        super().__init__(("127.0.0.1", port), _Link)

    @property
    def serial(self) -> str:
        return f"127.0.0.1:{self.server_address[1]}"

    def server_close(self) -> None:
        super().server_close()
        for link in list(self.links):
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)


@dataclass
class _Stream:
    ours: int
    theirs: int
    acknowledged: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))
    closed: bool = False


class _Link(socketserver.StreamRequestHandler):
    """One adb server's connection, which carries many streams."""

    server: AdbDaemon
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._sending = threading.Lock()
        self._streams: dict[int, _Stream] = {}
        self._ids = itertools.count(1)
        self._payload_limit = 4096
        self.server.links.add(self.connection)
        with contextlib.suppress(OSError):
            while len(header := self.rfile.read(_HEADER.size)) == _HEADER.size:
                command, first, second, length, _, inverted = _HEADER.unpack(header)
                if inverted != _inverted(command) or length > _MAX_PAYLOAD:
                    break
                self._receive(command, first, second, self.rfile.read(length))
        self.server.links.discard(self.connection)
        for stream in list(self._streams.values()):
            self._drop(stream)

    def _receive(self, command: bytes, first: int, second: int, payload: bytes) -> None:
        if not self.server.authorized:
            if command == b"CNXN" or (command, first) == (b"AUTH", 2):
                self._send(b"AUTH", 1, 0, os.urandom(20))
        elif command == b"CNXN":
            self._payload_limit = min(max(second, 4096), _MAX_PAYLOAD)
            self._send(b"CNXN", _VERSION, self._payload_limit, self._banner())
        elif command == b"OPEN":
            self._open(first, payload.rstrip(b"\0").decode(errors="replace"))
        elif stream := self._streams.get(second):
            if command == b"OKAY":
                stream.acknowledged.release()
            elif command == b"WRTE":
                self._send(b"OKAY", stream.ours, stream.theirs)
            elif command == b"CLSE":
                self._drop(stream)

    def _banner(self) -> bytes:
        shell = self.server.shell
        names = [f"{k}={v};" for k, v in shell.properties.items() if k.startswith("ro.product")]
        features = "shell_v2" if shell.phone.hardware.android >= 7 else ""
        return f"device::{''.join(names)}features={features}".encode()

    def _open(self, theirs: int, service: str) -> None:
        kind, _, line = service.partition(":")
        name, *options = kind.split(",")
        if name not in ("shell", "exec") or (
            options and self.server.shell.phone.hardware.android < 7
        ):
            self._send(b"CLSE", 0, theirs)
            return
        stream = _Stream(next(self._ids), theirs)
        self._streams[stream.ours] = stream
        self._send(b"OKAY", stream.ours, theirs)
        threading.Thread(
            target=self._serve, args=(stream, name, options, line), daemon=True
        ).start()

    def _serve(self, stream: _Stream, name: str, options: list[str], line: str) -> None:
        with contextlib.suppress(OSError):
            try:
                data = self._wire_form(self.server.shell.run(line), name, options)
                for at in range(0, len(data), self._payload_limit):
                    self._send(
                        b"WRTE", stream.ours, stream.theirs, data[at : at + self._payload_limit]
                    )
                    if not stream.acknowledged.acquire(timeout=_ACK_TIMEOUT_S) or stream.closed:
                        break
            finally:
                if not stream.closed:
                    self._drop(stream)
                    self._send(b"CLSE", stream.ours, stream.theirs)

    def _wire_form(self, output: Output, name: str, options: list[str]) -> bytes:
        if "v2" in options:
            parts = ((2, output.stderr), (1, output.stdout), (3, bytes([output.status])))
            chunks = [
                (i, d[at : at + _SHELL_PACKET])
                for i, d in parts
                for at in range(0, len(d), _SHELL_PACKET)
            ]
            return b"".join(struct.pack("<BI", i, len(chunk)) + chunk for i, chunk in chunks)
        data = output.stderr + output.stdout
        cooked = name == "shell" and self.server.shell.phone.hardware.android < 7
        return data.replace(b"\n", b"\r\n") if cooked else data

    def _drop(self, stream: _Stream) -> None:
        self._streams.pop(stream.ours, None)
        stream.closed = True
        stream.acknowledged.release()

    def _send(self, command: bytes, first: int, second: int, payload: bytes = b"") -> None:
        checksum = sum(payload) if command in (b"CNXN", b"AUTH") else 0
        header = _HEADER.pack(command, first, second, len(payload), checksum, _inverted(command))
        with self._sending:
            self.connection.sendall(header + payload)


def _inverted(command: bytes) -> int:
    return int.from_bytes(command, "little") ^ 0xFFFFFFFF

"""Serves the virtual phone on loopback in adbd's wire protocol, so that `adb connect` takes it."""

import contextlib
import itertools
import os
import socket
import socketserver
import struct
import threading
from functools import partial

from device_env.simulator.phone import programs
from device_env.simulator.phone.pipe import Pipe
from device_env.simulator.phone.shell import Shell

_HEADER = struct.Struct("<4sIIIII")  # command, two arguments, length, checksum, command inverted
_VERSION = 0x01000001  # from this version on, checksums are not looked at
_MAX_PAYLOAD = 1 << 20
_SHELL_PACKET = 1 << 16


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
        self._drop_links()

    def verify_request(self, request: object, client_address: object) -> bool:
        return self.shell.phone.faults.active != "cable"

    def service_actions(self) -> None:
        self.shell.phone.catch_up()
        if self.shell.phone.faults.active == "cable":
            self._drop_links()

    def _drop_links(self) -> None:
        for link in list(self.links):
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)


class _Link(socketserver.StreamRequestHandler):
    """One adb server's connection, which carries many streams."""

    server: AdbDaemon
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._sending = threading.Lock()
        self._pipes: dict[int, Pipe] = {}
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
        for pipe in list(self._pipes.values()):
            pipe.on_closed()

    def _receive(self, command: bytes, first: int, second: int, payload: bytes) -> None:
        if not self.server.authorized:
            if command == b"CNXN" or (command, first) == (b"AUTH", 2):
                self._send(b"AUTH", 1, 0, os.urandom(20))
        elif command == b"CNXN":
            self._payload_limit = min(max(second, 4096), _MAX_PAYLOAD)
            self._send(b"CNXN", _VERSION, self._payload_limit, self._banner())
        elif command == b"OPEN":
            self._open(first, payload.rstrip(b"\0").decode(errors="replace"))
        elif pipe := self._pipes.get(second):
            if command == b"OKAY":
                pipe.on_acknowledged()
            elif command == b"WRTE":
                pipe.on_data(payload)
                self._send(b"OKAY", second, first)
            elif command == b"CLSE":
                self._pipes.pop(second, None)
                pipe.on_closed()

    def _banner(self) -> bytes:
        shell = self.server.shell
        names = [f"{k}={v};" for k, v in shell.properties.items() if k.startswith("ro.product")]
        features = "shell_v2" if shell.phone.hardware.android >= 7 else ""
        return f"device::{''.join(names)}features={features}".encode()

    def _open(self, theirs: int, service: str) -> None:
        kind, _, argument = service.partition(":")
        name, *options = kind.split(",")
        system = self.server.shell.system
        listener = system.listeners.get(argument) if name == "localabstract" else None
        shell = name in ("shell", "exec") and (not options or system.phone.hardware.android >= 7)
        if not (listener or shell or name == "sync"):
            self._send(b"CLSE", 0, theirs)
            return
        ours = next(self._ids)
        send = partial(self._send, b"WRTE", ours, theirs)
        hang_up = partial(self._hang_up, ours, theirs)
        self._pipes[ours] = pipe = Pipe(send, hang_up, self._payload_limit)
        self._send(b"OKAY", ours, theirs)
        if listener:
            listener.put(pipe)
        else:
            request = name, options, argument, pipe
            threading.Thread(target=self._serve, args=request, daemon=True).start()

    def _serve(self, name: str, options: list[str], argument: str, pipe: Pipe) -> None:
        with contextlib.suppress(OSError), contextlib.closing(pipe):
            if name == "sync":
                programs.sync(self.server.shell.system, pipe)
            else:
                self._shell(name, options, argument, pipe)

    def _shell(self, name: str, options: list[str], line: str, pipe: Pipe) -> None:
        translates_newlines = name == "shell" and self.server.shell.phone.hardware.android < 7

        def write(stream: int, data: bytes) -> None:
            if "v2" in options:
                starts = range(0, len(data), _SHELL_PACKET)
                chunks = [data[at : at + _SHELL_PACKET] for at in starts]
                pipe.write(b"".join(struct.pack("<BI", stream, len(c)) + c for c in chunks))
            elif stream != 3:
                pipe.write(data.replace(b"\n", b"\r\n") if translates_newlines else data)

        status = self.server.shell.execute(line, partial(write, 1), partial(write, 2), pipe.closed)
        write(3, bytes([status]))

    def _hang_up(self, ours: int, theirs: int) -> None:
        self._pipes.pop(ours, None)
        with contextlib.suppress(OSError):
            self._send(b"CLSE", ours, theirs)

    def _send(self, command: bytes, first: int, second: int, payload: bytes = b"") -> None:
        checksum = sum(payload) if command in (b"CNXN", b"AUTH") else 0
        header = _HEADER.pack(command, first, second, len(payload), checksum, _inverted(command))
        with self._sending:
            self.connection.sendall(header + payload)


def _inverted(command: bytes) -> int:
    return int.from_bytes(command, "little") ^ 0xFFFFFFFF

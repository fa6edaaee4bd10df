"""The emulator's text console, as far as tilt needs it."""

import math
import os
import socketserver

from device_env.simulator.phone.device import VirtualPhone


class Console(socketserver.ThreadingTCPServer):
    daemon_threads = True
    allow_reuse_address = os.name != "nt"

    def __init__(self, phone: VirtualPhone, port: int, token: str = "") -> None:
        self.phone, self.token = phone, token
        super().__init__(("127.0.0.1", port), _Conversation)


class _Conversation(socketserver.StreamRequestHandler):
    server: Console
    disable_nagle_algorithm = True

    def handle(self) -> None:
        trusted = not self.server.token
        greeting = "type 'help' for a list of commands" if trusted else "Authentication required"
        self._say(f"Android Console: {greeting}\r\nOK")
        while line := self.rfile.readline(1000):
            match line.decode(errors="replace").split():
                case ["auth", token] if token == self.server.token:
                    trusted = True
                    self._say("OK")
                case ["auth", *_]:
                    self._say("KO: authentication token does not match")
                case ["sensor", "set", "acceleration", values] if trusted:
                    self._say(self._accelerate(values))
                case ["quit" | "exit"]:
                    return
                case _:
                    self._say("KO: unknown command, try 'help'")

    def _accelerate(self, values: str) -> str:
        try:
            x, y, _ = map(float, values.split(":"))
        except ValueError:
            return 'KO: Usage: "set <sensorname> <value-a>[:<value-b>[:<value-c>]]"'
        # Gravity opposes the reading, and each rotation turns the body a quarter anticlockwise.
        turn = self.server.phone.hardware.rotation * math.pi / 2
        pull = complex(-x, -y) * complex(math.cos(turn), math.sin(turn))
        self.server.phone.tilt(pull.real, -pull.imag)
        return "OK"

    def _say(self, text: str) -> None:
        self.wfile.write(f"{text}\r\n".encode())

"""A web server for one user on this computer.

Its pages can touch a phone, so it answers only on loopback, only under a secret path, and only to
requests that name it as their host and, if they have an origin, come from itself.
"""

import json
import secrets
import sys
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from device_env.common.errors import BallomaError, InputError
from device_env.common.threads import delays_exit

PAGE_CSS, PAGE_JS = (Path(__file__).parent / "page" / name for name in ("page.css", "page.js"))
_MOST_BYTES = 65_536
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Site:
    """`files` are served by their names, the first also as the page itself.

    `state` answers a GET of `state`, and `command` a POST of JSON to `command`.
    """

    files: tuple[Path, ...]
    state: Callable[[], Mapping[str, Any]]
    command: Callable[[dict[str, Any]], Mapping[str, Any]]


class LocalServer(ThreadingHTTPServer):
    allow_reuse_address = sys.platform != "win32"  # there, it would let two servers share a port

    def __init__(self, site: Site, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used: {error.strerror}. Give another --port."
            ) from error
        self.site, self.token = site, secrets.token_urlsafe(24)
        self.hosts = {f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")}
        self.url = f"http://127.0.0.1:{self.server_port}/{self.token}/"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):  # a closed tab
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: LocalServer
    timeout = 10

    @delays_exit()
    def do_GET(self) -> None:
        if (name := self._admitted()) is None:
            return
        site = self.server.site
        files = {"": site.files[0]} | {path.name: path for path in site.files}
        if name == "state":
            self._json(HTTPStatus.OK, site.state())
        elif name in files:
            self._send(HTTPStatus.OK, _TYPES[files[name].suffix], files[name].read_bytes())
        else:
            self._json(HTTPStatus.NOT_FOUND, {"error": "There is no such page."})

    @delays_exit()
    def do_POST(self) -> None:
        if (name := self._admitted()) is None:
            return
        try:
            length = int(self.headers.get("Content-Length", ""))
            if name != "command" or not 0 < length <= _MOST_BYTES:
                raise ValueError(name)
            if not isinstance(request := json.loads(self.rfile.read(length)), dict):
                raise ValueError(request)
        except (ValueError, RecursionError):
            return self._json(HTTPStatus.BAD_REQUEST, {"error": "Post a JSON object to 'command'."})
        try:
            self._json(HTTPStatus.OK, self.server.site.command(request))
        except (BallomaError, OSError) as error:
            self._json(HTTPStatus.UNPROCESSABLE_ENTITY, {"error": str(error)})

    def log_message(self, format: str, *args: Any) -> None:
        """A log of requests would be a log of the token."""

    def _admitted(self) -> str | None:
        """What follows the token in the path; None if the request has been refused."""
        host, origin = self.headers.get("Host"), self.headers.get("Origin")
        token, slash, name = urlsplit(self.path).path.removeprefix("/").partition("/")
        known = secrets.compare_digest(token.encode(), self.server.token.encode())
        if known and slash and host in self.server.hosts and origin in (None, f"http://{host}"):
            return name
        refusal = b"Open the whole address that balloma-agent printed."
        self._send(HTTPStatus.FORBIDDEN, "text/plain", refusal)
        return None

    def _json(self, status: HTTPStatus, data: Mapping[str, Any]) -> None:
        self._send(status, "application/json", json.dumps(data).encode())

    def _send(self, status: HTTPStatus, kind: str, body: bytes) -> None:
        self.send_response(status)
        sizes = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | sizes).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

"""Serves a page, and tells the user where."""

import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager

from balloma_agent.common.terminal import Terminal
from calibration.web.server import LocalServer, Site


@contextmanager
def serving(
    site: Site, port: int, what: str, terminal: Terminal, launch: bool = True
) -> Iterator[None]:
    with LocalServer(site, port) as server:
        terminal.say(f"{what} Open {server.url}")
        if launch and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        yield

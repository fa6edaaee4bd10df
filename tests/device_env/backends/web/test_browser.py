"""What a page cannot do, and what happens when it or its browser dies."""

import asyncio
import socket
import tempfile
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from device_env.backends.web.session import WebSession
from device_env.backends.web.settings import WebSettings
from device_env.common.clock import FastClock, RealClock
from device_env.common.errors import Fault, InputError
from device_env.controls.events import TouchEvent
from tests.support import eventually

SETTINGS = WebSettings(width=200, height=400, timeout_s=60)


def opened(address, real_time=False):
    clock = RealClock() if real_time else FastClock()
    return closing(WebSession(str(address), SETTINGS, clock, real_time))


def on_tap(session, code):
    """Runs the code as a person's tap would, since browsers allow more then."""
    session.evaluate(
        f"window.ran = false; onclick = () => {{ onclick = null; ran = true; {code} }}; 0"
    )
    now_s, at = session.clock.now(), (100, 300)
    session.schedule([(now_s, TouchEvent("down", at)), (now_s + 0.05, TouchEvent("up", at))])
    session.clock.wait_until(now_s + 0.1)
    eventually(lambda: session.screenshot() is not None and session.evaluate("ran"))


def attempts_to_leave(other):
    def element(html, act):
        add = f"document.body.insertAdjacentHTML('beforeend', `{html}`)"
        return f"{add}; document.body.lastChild.{act}"

    return [
        f"location = '{other}'",
        f"location = '/redirect?{other}'",
        "location = 'about:blank'",
        "location = 'mailto:a@example.org'",
        "history.back()",
        f"open('{other}')",
        element(f"<a href='{other}' target=_blank></a>", "click()"),
        element(f"<form action='{other}'></form>", "submit()"),
        element(f"<form action='{other}' target=_blank></form>", "submit()"),
        element(f"<meta http-equiv=refresh content='0;url={other}'>", "id"),
        element("<a href='/file' download></a>", "click()"),
        element("<input type=file>", "click()"),
        "alert(1); confirm(1); prompt(1); print(); close()",
        f"onbeforeunload = (event) => event.preventDefault(); location = '{other}'",
    ]


def test_a_local_page_reaches_no_other_host_and_stays_where_it_is(pages, site):
    own, other = site((pages / "probe.html").read_bytes()), site()
    with opened(own.url) as session, socket.socket(type=socket.SOCK_DGRAM) as stun:
        stun.bind(("127.0.0.1", 0))
        session.evaluate(
            f"""const other = "{other.url}";
            const failed = (thing) => new Promise((done) => (thing.onerror = done));
            const code = `fetch("${{other}}").catch(() => postMessage(0))`;
            const worker = new Worker(URL.createObjectURL(new Blob([code])));
            navigator.sendBeacon(other);
            navigator.serviceWorker.register("/");
            document.body.insertAdjacentHTML("beforeend", `<link rel=preconnect href=${{other}}>
              <link rel=prefetch href=${{other}}><iframe hidden id=away src=${{other}}></iframe>`);
            Promise.all([
              fetch(other).catch(() => 0),
              fetch(other.replace("127.0.0.1", "localhost")).catch(() => 0),
              fetch("/redirect?" + other).catch(() => 0),
              failed(Object.assign(new Image(), {{ src: other }})),
              failed(new WebSocket(other.replace("http", "ws"))),
              new Promise((done) => (worker.onmessage = done)),
              new Promise((done) => (away.onload = done)),
            ]).then(() => away.remove())"""
        )
        fresh = "document.body.appendChild(document.createElement('iframe')).contentWindow"
        assert session.evaluate(f"[window, {fresh}].map((w) => 'RTCPeerConnection' in w)") == [0, 0]
        session.evaluate("document.querySelector('iframe').remove(); window.same = true")
        for code in attempts_to_leave(other.url):
            on_tap(session, code)
            assert session.evaluate("window.same"), code
        assert len(session._tab.page.context.pages) == 1
        assert session.evaluate("navigator.serviceWorker.getRegistrations()") == []
    assert other.connections == 0


def test_a_page_elsewhere_keeps_real_time_and_may_redirect_only_at_first(pages, site, monkeypatch):
    monkeypatch.setattr("device_env.backends.web.session.is_local", lambda address: False)
    # Our own servers stand in for other sites, and no name can be looked up.
    only_ours = ("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",)
    chromium = pytest.importorskip("device_env.backends.web.chromium")
    monkeypatch.setattr(chromium, "_ALWAYS", chromium._ALWAYS + only_ours)
    first, own, other = site(), site((pages / "probe.html").read_bytes()), site()

    async def in_a_running_loop():
        with opened(f"{first.url}/redirect?{own.url}", real_time=True) as session:
            eventually(lambda: session.evaluate("frames_") > 5)
            for code in attempts_to_leave(other.url):
                on_tap(session, code)
            assert session.evaluate("location.origin") == own.url
            assert len(session._tab.page.context.pages) == 1
            assert session.screenshot().shape == (400, 200, 3)

    asyncio.run(in_a_running_loop())


def test_a_page_that_does_not_load_is_named_with_the_cause(pages, site, browsers):
    before, server = browsers(), site()
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for address, said in {
            f"{server.url}/gone": "answers 404",
            f"http://127.0.0.1:{silent.getsockname()[1]}": "ERR_CONNECTION_REFUSED.*its server",
            f"{server.url}/redirect?{site().url}": "leads to another site",
        }.items():
            with pytest.raises(InputError, match=said):
                opened(address)
    assert browsers() == before


def test_whichever_process_dies_the_page_starts_again_and_nothing_is_left(
    pages, browsers, monkeypatch
):
    def started(word):
        return [p for p in browsers() if p not in before and word in " ".join(p.cmdline())]

    before, seen = browsers(), []
    with tempfile.TemporaryDirectory() as scratch:  # short, since a socket's path must be
        monkeypatch.setenv("TMPDIR", scratch)
        monkeypatch.setattr(tempfile, "tempdir", scratch)
        with opened(pages / "probe.html") as session:
            for word in ("--type=renderer", "--headless", "run-driver"):
                seen += started("")
                if word == "--headless":
                    session._tab._settings = SETTINGS.model_copy(update={"timeout_s": 0.5})
                    started(word)[0].suspend()
                else:
                    profiles = set(Path(scratch).glob("playwright*"))
                    for process in started(word):
                        process.kill()
                with pytest.raises(Fault):
                    eventually(lambda: session.screenshot() is None)
                assert session.fault.kind == "crashed"
                session.restart()
                assert session.evaluate("frames_") == 0
            seen += started("")
        eventually(lambda: all(map(has_ended, seen)))
        # Only the driver that was killed could not remove its own.
        assert set(Path(scratch).iterdir()) == profiles and len(profiles) <= 2


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_folder_opens_as_it_would_from_the_disk(pages, tmp_path, monkeypatch, caplog):
    (long := tmp_path / ("t" * 60)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    for name in ("real", "linked"):
        (tmp_path / name).mkdir()
    page = "<body>★<script src='../lib.js'></script><script>var π = 3; document.write(π)</script>"
    (tmp_path / "real/index.html").write_text(page, "utf-8")
    (tmp_path / "linked/index.html").symlink_to(tmp_path / "real/index.html")
    with opened("linked") as session:
        assert session.evaluate("document.body.innerText") == "★3"
    assert "did not load: /lib.js" in caplog.text


def test_a_page_that_leaves_at_once_or_is_none_says_so(pages, site):
    other = site()
    Path("index.html").write_text(f"<script>location = '{other.url}'</script>")
    Path("game.zip").write_bytes(b"PK")
    for address, said in (("index.html", "leads to another site"), ("game.zip", "not a web page")):
        with pytest.raises(InputError, match=said):
            opened(address)
    assert not other.connections

"""Addresses and the folder's server, which need no browser."""

import http.client
import sys
from contextlib import closing
from pathlib import Path

import pytest

from device_env import make
from device_env.backends.registry import backend_of
from device_env.backends.web import chromium
from device_env.backends.web.address import LocalFile, Url, parse
from device_env.backends.web.server import FolderServer
from device_env.common.errors import InputError


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path.resolve() / "my gäme, C#").mkdir()
    for name in ("index.html", "a.js", "a.wasm", ".env", "../secret.txt"):
        (folder / name).write_text(name)
    return folder


def test_a_file_is_found_however_it_is_written(folder, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(folder.parent))
    page = folder / "index.html"
    for text in (str(folder), str(page), folder.name, f"~/{folder.name}", page.as_uri()):
        for suffix in ("", "?a=1,2#b", "#b?c", "?" + "x" * 300):
            assert parse(text + suffix) == LocalFile(page, suffix)
    assert parse("HTTPS://Example.org/a?b") == Url("HTTPS://Example.org/a?b", "example.org", 443)


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("", "needs an address"),
        ("gone.html?x", "no file or folder gone.html."),
        ("C:\\games\\gone", "no file or folder"),
        (".", "has no index.html"),
        ("ftp://example.org/", "not an address that can be played"),
        ("javascript:alert(1)", "not an address that can be played"),
        ("localhost:8000", "http://"),
        ("http://", "no valid host"),
        ("http://a:b/", "no valid host"),
        ("http://a,MAP/", "no valid host"),
        ("http://example.org\\@localhost/", "no valid host"),
    ],
)
def test_a_wrong_address_is_named_with_its_fix(run, address, said):
    error = run("train", "--device", f"web:{address}", "--game", "practice", status=2).err
    assert said in " ".join(error.split())


def test_only_a_page_elsewhere_runs_in_real_time_unless_that_is_set():
    def real_time(address, **web):
        return backend_of(make.EnvSettings(device=f"web:{address}", web=web)).capabilities.real_time

    local = ("game", "http://localhost:1", "http://127.1", "http://[::1]:2", "http://a.localhost")
    assert not any(map(real_time, local))
    assert real_time("https://example.org") and real_time("http://localhost.example.org")
    assert real_time("game", real_time=True)
    assert not real_time("https://example.org", real_time=False)


def get(server, path, host=None):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=10)) as connection:
        connection.request("GET", path, headers={"Host": host or f"{server.host}:{server.port}"})
        response = connection.getresponse()
        return response.status, response.getheader("Content-Type")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_the_server_gives_its_folder_to_our_browser_and_nothing_else(folder):
    (folder / "out.txt").symlink_to(folder.parent / "secret.txt")
    (folder / "up").symlink_to(folder.parent)
    (folder / "empty").mkdir()
    with closing(FolderServer(parse(str(folder)))) as server:
        assert server.server_address[0] == "127.0.0.1"
        assert get(server, "/") == get(server, "/index.html?x") == (200, "text/html; charset=utf-8")
        assert get(server, "/a.js") == (200, "text/javascript; charset=utf-8")
        assert get(server, "/a.wasm") == (200, "application/wasm")
        assert get(server, "/", host=f"127.0.0.1:{server.port}")[0] == 403
        outside = ("/../secret.txt", "/%2e%2e%2fsecret.txt", "/out.txt", "/up/secret.txt")
        for path in (*outside, "/.env", "/empty/", "/a%00", "/..%5csecret.txt"):
            assert get(server, path)[0] == 404, path


def test_of_the_home_folder_only_the_page_is_served(folder, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: folder / "me")
    with closing(FolderServer(parse(str(folder)))) as server:
        assert [get(server, path)[0] for path in ("/", "/a.js")] == [200, 404]


def test_without_a_browser_or_playwright_it_says_how_to_get_one(folder, monkeypatch, run):
    monkeypatch.setattr(chromium, "installed_places", list)
    with pytest.raises(InputError, match="playwright install chromium"):
        chromium.find_browser("not-downloaded")
    monkeypatch.setenv(chromium.BROWSER_VARIABLE, "no-such-browser")
    with pytest.raises(InputError, match="BALLOMA_BROWSER is 'no-such-browser'"):
        chromium.find_browser("not-downloaded")
    for name in [*sys.modules]:
        if name.startswith("playwright.") or "backends.web." in name:
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "playwright", None)
    error = run("record", "--device", f"web:{folder}", "--game", "practice", status=2).err
    assert "[web]" in error

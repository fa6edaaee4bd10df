"""The page's server, asked without a browser."""

import json
import signal
import sys
from urllib.parse import urlsplit

import pytest

from device_env.profiles.games import load_game
from tests.calibration.web.user import ask


def test_only_its_own_page_is_answered(serve):
    _, url = serve("calibrate", "--web", "--device", "virtual")
    host, base = urlsplit(url).netloc, urlsplit(url).path
    assert host.startswith("127.0.0.1:")
    assert ask(url)[0] == 200
    for path in ("/", "/state", base[:-2] + "/state", "/%C3%A9/"):
        assert ask(url, path=path)[0] == 403
    assert ask(url, path=base + "../session.py")[0] == 404
    assert ask(url, Host="example.test")[0] == 403
    release = {"method": "POST", "path": base + "command", "body": '{"do": "release"}'}
    for origin, status in (("http://example.test", 403), ("null", 403), (f"http://{host}", 200)):
        assert ask(url, **release, Origin=origin)[0] == status
    for body, status in (("[", 400), ("[]", 400), ('{"do": "touch"}', 422), ('{"do": 1}', 422)):
        assert ask(url, **release | {"body": body})[0] == status


def test_the_picture_that_is_held_is_the_one_that_was_shown(serve):
    """A page that lags still shows a picture that the program has let go of."""
    _, url = serve("calibrate", "--web", "--device", "virtual")

    def state_after(**request):
        ask(url, "POST", urlsplit(url).path + "command", json.dumps(request))
        return json.loads(ask(url, path=urlsplit(url).path + "state")[1])

    shown = state_after(do="hold", frame=1)
    assert state_after(do="release")["live"]["picture"] != shown["live"]["picture"]
    again = state_after(do="hold", frame=shown["frame"])
    assert again["live"]["picture"] == shown["live"]["picture"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send one process a Ctrl-C")
def test_ctrl_c_keeps_the_work(serve):
    process, url = serve("calibrate", "--web", "--device", "virtual")
    edit = json.dumps({"do": "remove", "part": "no_touch", "name": "pause"})
    assert ask(url, "POST", urlsplit(url).path + "command", edit)[0] == 200
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert load_game("practice").profile.no_touch == {}

import base64
import http.client
import json
import signal
import sys
from pathlib import Path
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from calibration.learn.blank import BLANK
from calibration.web.editor import Draft
from calibration.web.requests import MarkNumber
from device_env.profiles.games import load_game, load_or_start
from device_env.simulator.game.app import PracticeGame
from device_env.vision.reader import Reader
from tests.device_env.readings.test_gauges import screen
from tests.drawn import Hud, bgr
from tests.support import FIXTURES, csv_rows

expect.set_options(timeout=30_000)
ASPECT = 1560 / 720


class User:
    """Places are in screen heights, from the top left corner."""

    def __init__(self, page, url):
        self.page = page
        page.goto(url)
        self.sees("screen")

    def sees(self, text, where="#reading"):
        expect(self.page.locator(where)).to_contain_text(text)

    def drag(self, *points):
        box = self.page.locator("#picture").bounding_box()
        first, last = (
            (box["x"] + x * box["height"], box["y"] + y * box["height"])
            for x, y in (points[0], points[-1])
        )
        self.page.mouse.move(*first)
        self.page.mouse.down()
        self.page.mouse.move(*last)
        self.page.mouse.up()

    def timer(self):
        """What the held picture's timer shows, as a user would read it."""
        expect(self.page.locator("#release")).to_be_visible()
        packed = base64.b64decode(self.page.get_attribute("#picture", "src").partition(",")[2])
        image = cv2.imdecode(np.frombuffer(packed, np.uint8), cv2.IMREAD_COLOR)
        return f"{Reader(load_game('practice')).read(image).values['time']:04.1f}"

    def play(self, *points):
        self.page.click("[data-tool=play]")
        self.drag(*points)

    def mark(self, tool, *points, answer="Added", **fields):
        self.page.click(f"[data-tool={tool}]")
        if points:
            self.drag(*points)
        form = self.page.locator(f"form[data-do={tool}]")
        for name, value in fields.items():
            field = form.locator(f"[name={name}]")
            (field.select_option if field.evaluate("e => e.tagName") == "SELECT" else field.fill)(
                value
            )
        form.locator("button.main").click()
        self.sees(answer, "#message")


def test_a_profile_from_nothing_trains(page, serve, run):
    virtual = ("--device", "virtual", "--game", "mine")
    process, url = serve(
        "calibrate", "--web", *virtual, "--set=virtual.frame_height=360", "--set=seed=1"
    )
    user, middle = User(page, url), ASPECT / 2
    page.click("text=Save and finish")
    user.sees("Play cannot be recognised yet", "#message")
    # Each refusal names the label. Which one is given depends on the scene behind the number.
    user.mark("number", (0.18, 0.07), (0.47, 0.2), name="gems", text="1234", answer="1234")
    user.mark("number", (0.17, 0.07), (0.47, 0.2), name="gems", text="0 / 7")
    user.drag((0.2, 0.8), (0.52, 0.93))
    shown = user.timer()
    user.mark("number", (0.2, 0.8), (0.52, 0.93), name="time", text=shown)
    user.sees("screenplayinggems0gems_total7time")
    user.mark("control", (ASPECT - 0.22, 0.48), kind="swipe")
    user.mark("zone", (ASPECT - 0.22, 0.01), (ASPECT - 0.01, 0.22), use="no_touch")
    user.mark("zone", (0.45, 0.02), (0.6, 0.2), use="hide")
    user.mark("term", name="gems", weight="0.3")

    user.play((ASPECT - 0.13, 0.13))
    user.sees("screenunknown")
    user.mark("screen", (middle - 0.29, 0.25), (middle + 0.29, 0.41), name="pause")
    user.sees("pause+0.", "#margins")
    user.mark("button", (middle + 0.25, 0.72), name="pause", leads_to="playing")
    user.play((middle + 0.25, 0.72))
    user.sees("playing")
    user.mark("button", (ASPECT - 0.13, 0.13), name="playing", leads_to="pause")

    page.click("[data-tool=number]")
    page.click("text=Learn digits from the timer")
    user.sees("Learned the digits", "#message")
    user.sees("elapsed-0.", "#reward")
    for _ in range(40):
        if "screenunknown" in page.text_content("#reading"):
            break
        user.play((1.6, 0.3), (1.6, 0.6))
        page.wait_for_timeout(400)
    user.mark("screen", (middle - 0.31, 0.25), (middle + 0.31, 0.41), name="fail")
    user.mark("button", (middle - 0.25, 0.72), name="fail", leads_to="playing")
    page.click("text=Save and finish")
    assert process.wait(30) == 0
    assert "Margin" in process.stdout.read()

    profile = load_game("mine").profile
    assert (profile.app, list(profile.actions)) == ("org.ballomaagent.practice", ["swipe"])
    run("train", *virtual, "--episodes", 8, "--seconds", 6, "--seed", 1, "--out", "run")
    rows = csv_rows("run/steps.csv")
    assert {row["outcome"] for row in rows} == {"", "fail", "time"}
    assert all(row["read_time"] and row["read_gems"] for row in rows if row["screen"] == "playing")
    assert sum(float(row["reward_gems"]) for row in rows) > 0


def test_text_a_bar_and_icons_are_marked(page, serve, font):
    hud = Hud(font("DejaVuSans-Bold"))
    Path("shots").mkdir()
    for name, state in {"a": ("12.5K", 0.8, 4), "b": ("976", 0.4, 2)}.items():
        cv2.imwrite(f"shots/{name}.png", bgr(screen(hud, *state)))
    _, url = serve("calibrate", "--web", "--device", "replay:shots", "--game", "mine")
    user = User(page, url)
    user.mark("number", (0.02, 0.04), (0.24, 0.115), name="score", text="12.5K", kind="text")
    user.mark("number", (0.02, 0.145), (0.36, 0.2), name="fuel", text="80%", kind="bar")
    user.mark("number", (0.3, 0.02), (0.555, 0.08), name="lives", text="4", kind="icons")
    page.locator("#position").fill("1")
    user.sees("screenplayingscore976fuel0.4lives2")


def test_a_recording_can_be_gone_through_and_a_change_undone(page, serve):
    _, url = serve("calibrate", "--web", "--device", f"replay:{FIXTURES / 'recording-v1'}")
    user, won = User(page, url), json.loads((FIXTURES / "recording-v1.json").read_text())[0]
    page.locator("#position").fill(str(won["steps"]))
    user.sees("success")
    page.get_by_label("Remove success from screens").click()
    user.sees("screenunknown")
    page.click("text=Undo")
    user.sees("success")
    assert not Path("templates").exists()


def ask(url, method="GET", path=None, body=None, **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=20)
    connection.request(method, parts.path if path is None else path, body, headers)
    answer = connection.getresponse()
    return answer.status, answer.read().decode()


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


def test_a_mistyped_number_can_be_typed_again():
    area, box = PracticeGame(seed=0).draw(780, 360), (0.08, 0.07, 0.22, 0.2)
    draft = Draft(load_or_start("mine", BLANK))
    draft = Draft(
        draft.edited(MarkNumber(do="number", name="gems", text="0/1", drag=box), area).game.save()
    )
    game = draft.edited(MarkNumber(do="number", name="gems", text="0/7"), area).game.save()
    reader = Reader(load_game(game.name))
    assert reader.read(area).values == {"gems": 0, "gems_total": 7}
    assert "1" in reader.missing_digits("hud")

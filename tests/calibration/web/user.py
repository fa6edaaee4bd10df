"""Works the calibration page as a person does, and asks its server as a script does."""

import base64
import http.client
import json
from urllib.parse import urlsplit

import cv2
import numpy as np
from playwright.sync_api import expect

from device_env.profiles.games import load_game
from device_env.vision.reader import Reader

expect.set_options(timeout=30_000)

# In the pictures of the `shots` fixture.
OVER, PAUSED, TIME_UP = 4, 5, 6
SCORE, TITLE, BUTTON = ((0.02, 0.04), (0.2, 0.115)), ((0.04, 0.36), (0.52, 0.44)), (0.3, 0.7)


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

    def seek(self, position):
        self.page.locator("#position").fill(str(position))
        self.sees(f"{position + 1} of", "#frame")

    def press(self, label, answer):
        self.page.get_by_role("button", name=label, exact=True).click()
        self.sees(answer, "#message")

    def rename(self, name, part, to, answer="Renamed"):
        self.page.get_by_label(f"Rename {name} in {part}").click()
        self.page.get_by_label(f"New name for {name}").fill(to)
        self.page.keyboard.press("Enter")
        self.sees(answer, "#message")

    def mark_screen(self, position, name, answer="Added"):
        self.seek(position)
        self.mark("screen", *TITLE, name=name, answer=answer)

    def field(self, form, name):
        return self.page.locator(f"form[data-do={form}] [name={name}]")


def ask(url, method="GET", path=None, body=None, **headers):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=20)
    connection.request(method, parts.path if path is None else path, body, headers)
    answer = connection.getresponse()
    return answer.status, answer.read().decode()


def command(url, **request):
    return ask(url, "POST", urlsplit(url).path + "command", json.dumps(request))[1]

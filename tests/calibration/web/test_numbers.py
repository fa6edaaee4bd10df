"""Numbers on the calibration page: which frame a label goes to, and what is learned from it."""

import re
from itertools import product
from pathlib import Path

import cv2
from playwright.sync_api import expect

from device_env.profiles.games import load_game
from device_env.vision.perception import Perception
from tests.calibration.web.user import SCORE, User, command
from tests.support import FIXTURES, csv_rows, see

VIRTUAL = "calibrate", "--web", "--device=virtual", "--set=virtual.frame_height=360", "--set=seed=1"
TIMER = (0.2, 0.8), (0.52, 0.93)


def test_a_label_without_a_box_goes_to_the_frame_that_it_was_read_in(page, serve):
    _, url = serve(*VIRTUAL)
    user = User(page, url)
    page.click("[data-tool=number]")
    user.field("number", "name").fill("timer")
    for _ in range(2):  # held by picking the tool, and then by going to the field
        shown = user.timer()
        page.wait_for_timeout(400)
        user.field("number", "text").fill(shown)
        page.keyboard.press("Enter")
        user.sees(f"Added {shown}", "#message")
        expect(page.locator("#release")).to_be_hidden()
        user.field("number", "text").focus()

    shown = user.timer()
    command(url, do="release")  # as a second tab would
    expect(page.locator("#release")).to_be_hidden()
    assert "moved on" in command(url, do="number", name="timer", text=shown, picture="hold 3")
    command(url, do="release")
    assert "moved on" in command(url, do="number", name="timer", text=shown)
    user.press("Save", "Saved")
    assert load_game("practice").profile.fonts["hud"].withdrawn == ()


def test_boxes_on_two_phones_are_as_good_as_examples(page, serve, run, real):
    rows = [row for row in csv_rows(real / "jump/examples.csv") if row["screen"] == "playing"]
    pictures = [cv2.imread(str(real / "jump" / row["file"])) for row in rows]
    process, url = serve("calibrate", "--web", "--device", f"replay:{real}/jump", "--game", "page")
    user, sheet = User(page, url), "file,screen,score,box\n"
    for position in (4, 17):
        row, height = rows[position], len(pictures[position])
        left, top, right, bottom = (int(edge) / height for edge in row["box"].split())
        user.seek(position)
        corners = (left - 0.005, top - 0.005), (right + 0.005, bottom + 0.005)
        user.mark("number", *corners, name="score", text=row["score"])
        sheet += f"{real / 'jump' / row['file']},playing,{row['score']},{row['box']}\n"
    user.press("Save and finish", "Saved")
    assert process.wait(30) == 0
    Path("two.csv").write_text(sheet)
    run("calibrate", "--game", "sheet", "--examples", "two.csv")

    def right(game):
        perception = Perception(load_game(game))
        read = (see(perception, picture).values["score"] for picture in pictures)
        return sum(value == int(row["score"]) for value, row in zip(read, rows, strict=True))

    assert right("page") >= right("sheet") > 19
    assert int(re.search(r"^score +(\d+)", process.stdout.read(), re.M)[1]) > 19


def test_a_mark_that_denies_an_earlier_one_is_asked_about(page, serve, shots):
    user = User(page, serve(*shots)[1])
    user.mark("number", *SCORE, text="120", kind="digits")
    user.seek(1)
    user.mark("number", *SCORE, text="345")
    user.seek(2)
    user.mark("number", text="103", answer="reads as 102 in this picture, and you typed 103")
    user.press("Cancel", "")
    user.sees("score102")

    user = User(page, serve(*VIRTUAL)[1])
    page.click("[data-tool=number]")
    shown = user.timer()
    user.drag(*TIMER)
    user.field("number", "name").fill("counter")
    user.field("number", "text").fill(shown)
    user.press("Add the number", "'counter' is marked already")
    user.sees("diamonds0")
    user.press("Replace 'counter'", "Removed with the old one: the reward term of 'diamonds'")


def test_the_timer_corrects_a_mistyped_digit(page, serve):
    user = User(page, serve(*VIRTUAL, "--game", "mine")[1])
    page.click("[data-tool=number]")
    while (shown := user.timer())[-1] not in "35" or shown[-1] == shown[1]:
        page.click("#release")
        expect(page.locator("#release")).to_be_hidden()
        user.field("number", "text").focus()
    user.mark("number", *TIMER, name="time", text=shown[:-1] + "7")
    user.press("Learn digits from the timer", "corrected what had been learned for 7")
    for _ in range(12):
        user.field("number", "text").focus()
        shown = user.timer()
        user.sees(f"time{float(shown):g}")
        page.click("#release")
        expect(page.locator("#release")).to_be_hidden()


def test_labels_keep_clear_of_the_digits_and_the_slider_names_its_frame(page, serve, shots):
    user = User(page, serve(*shots)[1])
    user.mark("number", *SCORE, text="120")
    user.seek(1)
    user.sees("2 of 7: shot1.png", "#frame")
    assert_labels_are_clear(page)
    user = User(page, serve("calibrate", "--web", f"--device=replay:{FIXTURES}/recording-v1")[1])
    user.seek(3)
    expect(page.locator("#frame")).to_have_text(re.compile(r"recording-v1, frame 3, [\d.]+ s"))
    assert_labels_are_clear(page)


def assert_labels_are_clear(page):
    page.wait_for_timeout(200)
    labels, boxes = (
        [node.bounding_box() for node in page.locator(f"#shapes {kind}").all()]
        for kind in ("span", "div.read")
    )
    assert labels and boxes
    for a, b in product(labels, boxes):
        sides = ("x", "width"), ("y", "height")
        assert any(a[at] + a[n] <= b[at] or b[at] + b[n] <= a[at] for at, n in sides)

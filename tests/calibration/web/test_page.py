import json
from pathlib import Path

import cv2

from calibration.learn.blank import BLANK
from calibration.web.editor import Draft
from calibration.web.requests import MarkNumber
from device_env.profiles.games import load_game, load_or_start
from device_env.simulator.game.app import PracticeGame
from device_env.vision.reader import Reader
from tests.calibration.web.user import User
from tests.device_env.readings.test_gauges import screen
from tests.drawn import Hud, bgr
from tests.support import FIXTURES, csv_rows

ASPECT = 1560 / 720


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
    roams = "--set=learner.preset=compact"  # on this seed, its exploring meets a gem
    run("train", *virtual, roams, "--episodes", 8, "--seconds", 6, "--seed", 1, "--out", "run")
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

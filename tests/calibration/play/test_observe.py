"""`calibrate --observe`: from stored frames, and from a person in the browser."""

import math
import random

import av
import numpy as np
import pytest

from calibration.learn.play import controls
from calibration.learn.play.numbers import Track
from calibration.learn.play.roles import Series, assign_roles
from calibration.learn.play.timeline import Stroke
from device_env.common.geometry import Rect
from device_env.profiles.games import load_game
from device_env.readings.text.glyphs import GlyphSet
from device_env.readings.text.line import TextLine
from device_env.recording.storage import read_rows
from device_env.simulator.game.app import PUSH_PER_HEIGHT, PracticeGame
from device_env.simulator.game.script import wanted_push
from device_env.simulator.game.world import TICK_S


def film(path):
    """A win, and two falls. Each end screen is left after a second and a half."""
    game, rounds, shown = PracticeGame(seed=1), 0, 0
    with av.open(path, "w") as video:
        stream = video.add_stream("libx264", 5, {"preset": "ultrafast", "crf": "18"})
        stream.width, stream.height = 520, 240
        while rounds < 3 or game.world.tenths < 20:
            push = (1, 0) if rounds and game.world.gathered > 1 else wanted_push(game.world)
            if push and game.screen == "playing":
                gain = 0.15 * PUSH_PER_HEIGHT / math.hypot(*push)
                game.world.push(gain * push[0], -gain * push[1])
            for _ in range(round(0.2 / TICK_S)):
                game.tick()
            if (shown := (shown + 1) * (game.screen != "playing")) > 7 + 3 * rounds:
                game.relaunch()
                rounds += 1
            video.mux(stream.encode(av.VideoFrame.from_ndarray(game.draw(520, 240), "bgr24")))
        video.mux(stream.encode())


def test_a_video_gives_numbers_and_screens_and_says_what_it_cannot_show(run):
    film("play.mp4")
    words = "calibrate --game mine --observe --device replay:play.mp4 --yes"
    error = run(*words.split(), status=1).err
    assert "No touches were seen" in error and "No way out of the 'fail' screen" in error
    profile = load_game("mine").profile
    assert profile.value_names == ["score", "score_total", "time"]
    assert set(profile.screens) == {"playing", "success", "fail"}
    episodes = run("replay", "play.mp4", "--game", "mine", "--json").json[:3]
    assert [episode["outcome"] for episode in episodes] == ["success", "fail", "fail"]
    assert episodes[0]["values"]["score"] == 7


def test_a_person_plays_in_the_browser_and_train_learns_from_it(page, serve, run, pages):
    device = f"web:{pages / 'runner.html'}"
    process, url = serve("calibrate", "--game", "mine", "--observe", "--device", device, "--yes")
    page.goto(url)
    page.click("#start")
    page.wait_for_timeout(1500)
    for _ in range(24):
        page.keyboard.press("Space", delay=80)
        page.wait_for_timeout(900)
    page.click("#stop")
    said = process.stdout.read()
    assert process.wait() == 0, said
    game = load_game("mine")
    keys = game.profile.actions["keys"]
    assert (keys.choices, keys.tapped, game.profile.screens["fail"].key) == (
        (("space",),),
        True,
        "space",
    )
    actions = [row.action for row in read_rows(game.demonstrations)]
    assert 8 < actions.count(1) <= 24 < actions.count(0)

    train = "train", "--game", "mine", "--device", device, "--steps", 3
    assert "Using the demonstrations" in run(*train, "--agent", "bc").out
    assert "demonstrations" not in run(*train, "--set", "demos=[]").out
    assert "are left out" in run(*train, "--rate", 2).out


def series(values, caption=0):
    line = TextLine(kind="text", format="{score}", box={"anchor": [0, 0], "edges": [0, 0, 1, 1]})
    values = np.array(values, float)
    track = Track(line, GlyphSet(), Rect(0, 0, 9, 9), caption, values, np.isfinite(values))
    return Series(track, np.arange(len(values)) / 10)


def test_the_score_is_told_from_the_other_numbers():
    rng, age = np.random.default_rng(0), np.arange(900) % 300
    score = np.cumsum(rng.integers(0, 9, (3, 300)) * (rng.random((3, 300)) < 0.05), axis=1).ravel()
    misread = score.astype(float)
    misread[[50, 400]], misread[70:75] = 8888, np.nan
    numbers = {
        "high score": np.maximum.accumulate(score),
        "time": age // 10,
        "time_left": 60 - age // 10,
        "lives": 3 - age // 100,
        "score": misread,
        "other": np.repeat(2 ** rng.integers(1, 7, 90), 10),
    }
    roles, rivals = assign_roles(every := [series(values) for values in numbers.values()])
    assert roles == list(numbers)
    assert rivals == [every[4]] and rivals[0].resets.sum() == 2 and rivals[0].steps.max() < 9


def test_the_time_survived_is_the_score_if_nothing_else_is():
    assert assign_roles([timer := series(np.arange(900) % 300 // 10)])[1] == [timer]


def strokes(start, end, seconds, key=None):
    rng, made = random.Random(0), []
    for count in range(40):
        first = np.add(start(rng), [rng.gauss(0, 0.008) for _ in "xy"])
        last = first + end(rng)
        travel = math.hypot(*((last - first) * (1, 2)))
        made.append(Stroke(count, count + seconds(rng), tuple(first), tuple(last), travel, key))
    return made


def fixed(value):
    return lambda rng: value


def around(rng):
    return rng.choice([(0.1, 0), (-0.1, 0), (0, 0.05), (0, -0.05)])


@pytest.mark.parametrize(
    ("kind", "made", "settings"),
    [
        ("tap", (fixed((0.5, 0.7)), fixed(0), fixed(0.08)), {"columns": 1, "rows": 1}),
        ("tap", (lambda r: (r.random(), r.random()), fixed(0), fixed(0.08)), {"columns": 5}),
        ("hold", (fixed((0.5, 0.7)), fixed(0), lambda r: r.uniform(0.05, 0.8)), {}),
        ("buttons", (lambda r: (r.choice([0.2, 0.8]), 0.9), fixed(0), fixed(0.6)), {"held": True}),
        ("swipe", (fixed((0.5, 0.5)), around, fixed(0.1)), {"directions": 4}),
        ("joystick", (fixed((0.2, 0.8)), around, fixed(0.9)), {"reach": 0.1}),
        (
            "slide",
            (fixed((0.5, 0.8)), lambda r: (r.uniform(-0.4, 0.4), 0), fixed(0.9)),
            {"rows": 1},
        ),
        ("keys", (fixed((0, 0)), fixed(0), fixed(0.7), "left"), {"tapped": False}),
    ],
)
def test_the_control_is_told_from_the_touches(kind, made, settings):
    size, touches = (360, 720), strokes(*made)
    assert controls.kind_of(touches, size, turn_based=False) == kind
    laid_out = controls.laid_out(kind, Rect(0, 0, *size), size, turn_based=False)
    control = controls.like_the_touches(laid_out, touches, size, turn_based=False)
    assert control.items() >= settings.items()
    assert load_game("practice", {"actions": {"new": control}}).profile.actions["new"].kind == kind


@pytest.mark.parametrize(("usual", "is_an_icon"), [(1, True), (0, False)])
def test_a_digit_that_hardly_ever_changes_is_an_icon_unless_it_is_0(usual, is_an_icon):
    assert series([usual] * 300 + [6] * 8 + [usual] * 300).is_an_icon == is_an_icon

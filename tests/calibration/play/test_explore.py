"""`calibrate --explore`, and games that are played in turns."""

from contextlib import closing
from pathlib import Path

import pytest
import yaml
from PIL import Image, ImageDraw, ImageFont

from balloma_agent import make_env
from calibration.learn.play import vocabulary
from calibration.sources.live.camera import Camera
from calibration.sources.live.explorer import Explorer
from calibration.sources.live.guard import Guard
from device_env.backends.virtual.backend import VirtualDevice
from device_env.backends.virtual.settings import VirtualSettings
from device_env.backends.web.session import WebSession
from device_env.common.display import Viewport
from device_env.common.geometry import Rect
from device_env.controls.gestures import KeyTap, Tap
from device_env.profiles.games import load_game
from device_env.recovery.health import HealthLimits
from device_env.simulator.phone.faults import LAUNCHER
from tests.drawn import bgr

EXPLORE = ("calibrate", "--game", "mine", "--explore", "--actions")


def test_a_page_is_set_up_from_its_address_and_its_control(run, pages, monkeypatch):
    bought, close = [], WebSession.close
    for name, method in {"restart": WebSession.restart, "close": close}.items():

        def noting(session, method=method):
            if session.loads and not session.fault:
                bought.append(session.evaluate("game.bought"))
            method(session)

        monkeypatch.setattr(WebSession, name, noting)
    device = f"web:{pages / 'runner.html'}"
    said = run(*EXPLORE, "tap", "--device", device, "--yes", "--seed", 0, "--minutes", 0.55).out
    assert "Check: fail at" in said and bought and not any(bought)
    game = load_game("mine")
    profile, (left, top, right, bottom) = game.profile, (0, 200, 360, 500)
    assert set(profile.screens) == {"playing", "fail", "title"}
    assert (list(profile.numbers), list(profile.no_touch)) == (["score"], ["offer1"])
    assert profile.actions["tap"].sizes()[0] == 2  # the place makes no difference
    view = profile.observations["moving"]
    assert view.box.rect((360, 780)) == pytest.approx((left, top, right, bottom), abs=8)
    assert view.width / view.height == pytest.approx(1.2, abs=0.1)
    assert (game.local / "overview.png").is_file() and not game.demonstrations.exists()

    with closing(make_env(device=device, game="mine")) as env:
        session = env.unwrapped.navigator.device.source.session
        for episode in range(1, 4):
            _, info = env.reset()
            while not info.get("outcome"):
                info = env.step(1)[4]
            truth = session.evaluate("game")
            assert (info["outcome"], episode, truth["bought"]) == ("fail", truth["ends"], 0)
            assert info["known"]["score"] == truth["score"]


def test_a_step_of_a_game_in_turns_is_one_move_and_pays_its_points(pages):
    (folder := Path("templates/turns")).mkdir(parents=True)
    box = {"anchor": [0, 0], "edges": [0.08, 0.105, 0.2, 0.187]}
    profile = {
        "version": 1,
        "turn_based": True,
        "screens": {"playing": {"shows": ["score"]}},
        "numbers": {"score": {"kind": "text", "format": "{score}", "box": box}},
        "reward": {"numbers": {"score": {"weight": 1, "leap": 1000}}},
        "actions": {"keys": {"kind": "keys", "choices": ["left"], "tapped": True, "rest": False}},
        "observations": {"all": {"box": box}},
    }
    (folder / "profile.yaml").write_text(yaml.safe_dump(profile))
    with closing(make_env(device=f"web:{pages / 'turns.html'}", game="turns")) as env:
        env.reset()
        assert [env.step(0)[1] for _ in range(6)] == [4, 8, 12, 16, 20, 24]


@pytest.mark.parametrize("answer", ["--yes", "n"])
def test_a_phone_is_not_touched_without_consent(run, shelf, monkeypatch, answer):
    serial, phone = shelf.attach()
    monkeypatch.setattr("builtins.input", lambda question: "y" if answer == "--yes" else answer)
    flags = [answer] if answer == "--yes" else []
    error = run(*EXPLORE, "swipe", "--device", serial, *flags, status=2).err
    assert "--allow-random-touches" in error
    assert not phone.touches and not Path("templates").exists()


def test_it_does_not_explore_the_home_screen(run, shelf):
    serial, phone = shelf.attach()
    phone.faults.front = LAUNCHER
    error = run(*EXPLORE, "tap", "--device", serial, "--allow-random-touches", status=2).err
    assert "open the game first" in error and not phone.touches


def test_it_goes_back_to_the_game_and_touches_nothing_else():
    virtual = VirtualDevice(VirtualSettings(), seed=0)
    camera = Camera(virtual.device(), virtual.game.package, HealthLimits())
    (explorer := Explorer(camera, "swipe", 0)).begin()
    for fault in ("home", "store", "crash"):
        virtual.phone.inject_fault(fault)
        camera.wait_out(camera.look(), relaunch=True)
        for _ in range(20):
            explorer.step()
    elsewhere = [
        t for t in virtual.phone.faults.forbidden if t.reason in ("home", "store", "launcher")
    ]
    assert len(virtual.phone.touches) > 5 and not elsewhere and not virtual.phone.faults.cover


def test_a_doubt_is_reported_and_the_profile_kept(run):
    """A finger that is held does nothing in the practice game."""
    words = *EXPLORE, "hold", "--device", "virtual", "--yes", "--minutes", 0.1, "--seed", 0
    error = run(*words, status=1).err
    assert "Only a timer was seen to rise" in error and "No round was seen to end" in error
    assert list(load_game("mine").profile.actions) == ["hold"]


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        ("--explore --game a", "Give --actions one of"),
        ("--explore --game a --actions slid", "did you mean 'slide'"),
        ("--explore --actions tap", "needs --game"),
        ("--explore --observe --game a", "just one of"),
        ("--actions tap", "Add --observe or --explore"),
        ("--observe --game a --device virtual", "Nobody can play"),
        ("--explore --game a --actions tap --device replay:x", "cannot be played"),
        ("--observe --game a --device replay:x", "There is no file"),
        ("--explore --game a --actions gamepad --device virtual", "two fingers"),
    ],
)
def test_bad_usage(run, flags, error):
    assert error in run("calibrate", *flags.split(), status=2).err


@pytest.mark.parametrize(
    ("text", "offers"),
    [
        *(
            (t, True)
            for t in ("BUY", "Only $0.99", "2,99 €", "Watch ad", "Sign in", "LOGIN", "Shop")
        ),
        *((t, True) for t in ("Remove Ads", "Continue with Google", "Get 500 gems", "INSTALL")),
        *((t, False) for t in ("Ready", "Loading", "GAME OVER", "Try again", "Score 12", "Play")),
    ],
)
def test_what_counts_as_an_offer(text, offers):
    assert bool(vocabulary.OFFER.search(text)) == offers


def guard_on(font, *lines):
    """Each line is its text, and how far down it stands."""
    picture = Image.new("RGB", (360, 640), "#246")
    camera = Camera(VirtualDevice(VirtualSettings()).device(), None, HealthLimits())
    camera.image, camera.viewport = bgr(picture), Viewport(Rect(0, 0, 360, 640), *[(360, 640)] * 2)
    (guard := Guard(camera)).scan()
    for text, down in lines:
        face = ImageFont.truetype(font("DejaVuSans-Bold"), 22)
        ImageDraw.Draw(picture).text((180, 640 * down), text, "white", face, "mm")
    camera.image = bgr(picture)
    guard.scan()
    return guard


def test_an_advert_is_only_ever_closed(font):
    guard = guard_on(font, ("Close", 0.05), ("PLAY NOW", 0.5), ("Install", 0.7))
    assert [word.text for word in guard.buttons()] == ["Close"]
    assert not any(map(guard.allows, (Tap((0.5, 0.3)), KeyTap(("space",)))))


def test_an_offer_is_not_agreed_to(font):
    guard = guard_on(font, ("Spend 50 gems to go on?", 0.3), ("CONTINUE", 0.6), ("Retry", 0.8))
    assert [word.text for word in guard.buttons()] == ["Retry"]
    assert [guard.allows(Tap((0.5, down))) for down in (0.3, 0.6, 0.1)] == [False, False, True]

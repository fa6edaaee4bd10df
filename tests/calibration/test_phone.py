"""Calibration on the in-process phone, whose clock runs fast."""

import shutil
from pathlib import Path

import cv2
import pytest

from calibration.phone import calibrate_phone
from device_env.errors import DeviceError
from device_env.fit import load_fit
from device_env.games import BUILT_IN, load_game
from device_env.player import Player
from device_env.virtual_device import VirtualLink, VirtualSettings
from device_env.vision.reader import Reader
from tests.support import RealBalloma


class User:
    """Does on the phone what is asked, and names digits with the built-in masks."""

    def __init__(self, game=None):
        self.interactive, self._game = game is not None, game

    def say(self, text):
        pass

    def ready(self, request):
        self._game.screen = next((s for s in ("fail", "success") if f"'{s}'" in request), "playing")
        return True

    def name_digit(self, glyph, choices):
        return Reader(load_game("practice")).fonts["hud"].identify(glyph)


@pytest.fixture
def bare():
    """The practice profile without its pictures."""
    Path("templates/bare").mkdir(parents=True)
    shutil.copy(BUILT_IN / "practice/profile.yaml", "templates/bare")
    return load_game("bare")


def link(app=None, **settings):
    link = VirtualLink(VirtualSettings(frame_height=360, **settings), seed=2)
    link.phone.app = app or link.game
    return link


def test_the_fit_and_its_picture_are_saved():
    game = load_game("practice")
    result = calibrate_phone(Player(link(cutout_px=60, cutout_right=True).device(), game), User())
    fit = load_fit(game, "virtual")
    assert (fit.area_in((1560, 720)), fit.touch_confirmed, result.warnings) == (
        (0, 0, 1500, 720),
        True,
        [],
    )
    assert (cv2.imread(str(result.picture_file)) == (80, 255, 80)).all(axis=2).sum() > 1000


def test_a_guided_user_gives_every_screen_and_digit(bare):
    phone = link()
    assert calibrate_phone(Player(phone.device(), bare), User(phone.game)).warnings == []
    reader, other = Reader(load_game("bare")), link(level=3).game
    for screen in ("pause", "fail", "success", "playing"):
        other.screen = screen
        assert reader.read(other.draw(960, 540)).screen == screen
    for tenths in (123, 456, 789, 0):
        other.world.ticks = 6 * tenths
        assert reader.read(other.draw(960, 540)).values["time"] == tenths / 10


def test_unattended_it_finds_what_it_can_and_warns_of_the_rest(bare):
    result = calibrate_phone(Player(link().device(), bare), User())
    assert Reader(load_game("bare")).missing_screens() == ["success"]
    assert "success" in result.warnings[0]
    assert "0 1 2 3 4 5 6 7 8 9" in result.warnings[1]


@pytest.mark.parametrize("has_pause_menu", [False, True])
def test_balloma_from_geometry_alone(real, has_pause_menu):
    app = RealBalloma(has_pause_menu=has_pause_menu)
    result = calibrate_phone(Player(link(app, cutout_px=53).device(), load_game("balloma")), User())
    reader = Reader(load_game("balloma"))
    assert reader.missing_screens() == ["pause"] * (not has_pause_menu) + ["success"]
    assert reader.read(cv2.imread(str(real / "balloma/fail_s8_small.png"))).screen == "fail"
    assert (result.fit.touch_confirmed, app.screen, app.stray_touches) == (True, "playing", 0)


def test_touches_that_do_nothing_are_not_confirmed():
    phone = link()
    phone.game.touch = lambda *_: None
    assert not calibrate_phone(
        Player(phone.device(), load_game("practice")), User()
    ).fit.touch_confirmed
    phone.game.screen = "fail"
    with pytest.raises(DeviceError, match="taps on the 'fail' screen change nothing"):
        calibrate_phone(Player(phone.device(), load_game("practice")), User())


@pytest.mark.parametrize("has_pause_menu", [False, True])
def test_play_is_left_through_a_pause_menu_that_has_no_template(balloma, has_pause_menu):
    app = RealBalloma(has_pause_menu=has_pause_menu)
    assert Player(link(app).device(), balloma).restart().screen == "playing"
    assert (app.restarts, app.stray_touches) == (has_pause_menu, 0)


def test_a_menu_that_play_did_not_lead_to_is_not_taken_for_an_ending(bare):
    phone = link()
    phone.game.screen = "success"
    with pytest.raises(DeviceError, match="no known screen"):
        calibrate_phone(Player(phone.device(), bare), User())
    assert Reader(load_game("bare")).missing_screens() == ["pause", "fail", "success"]


def test_pressing_enter_during_play_captures_nothing(bare):
    class Hasty(User):
        answers = iter([False, True, True, False, True, False])

        def ready(self, request):
            return next(self.answers)

    phone = link()
    calibrate_phone(Player(phone.device(), bare), Hasty(phone.game))
    assert Reader(load_game("bare")).missing_screens() == ["fail", "success"]

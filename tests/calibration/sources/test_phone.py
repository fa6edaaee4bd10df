"""Calibration on the in-process phone, whose clock runs fast."""

import random
from pathlib import Path

import cv2
import pytest

from calibration.sources.phone import calibrate_phone
from calibration.sources.prompter import Unattended
from device_env.backends.virtual.backend import VirtualDevice
from device_env.backends.virtual.settings import VirtualSettings
from device_env.common.errors import DeviceError
from device_env.common.pictures import write_picture
from device_env.profiles.fit import load_fit
from device_env.profiles.games import load_game
from device_env.recovery.menus import MenuNavigator
from device_env.vision.reader import Reader
from tests.support import RealBalloma, bare_profile, somewhere_in_play


class User:
    """Does on the phone what is asked, and names digits with the built-in masks."""

    def __init__(self, game=None):
        self.interactive, self._game = game is not None, game

    def say(self, text):
        pass

    def ready(self, request):
        self._game.screen = next((s for s in ("fail", "success") if f"'{s}'" in request), "playing")
        return True

    def agrees(self, question):
        return "ended" in question or self._game.screen == "success"

    def name_digit(self, glyph, choices):
        return Reader(load_game("practice")).fonts["hud"].identify(glyph)


@pytest.fixture
def bare():
    return bare_profile()


def link(app=None, **settings):
    link = VirtualDevice(VirtualSettings(frame_height=360, **settings), seed=2)
    link.phone.app = link.phone.faults.app = app or link.game
    return link


def test_the_fit_and_its_picture_are_saved():
    game = load_game("practice")
    result = calibrate_phone(
        MenuNavigator(link(cutout_px=60, cutout_right=True).device(), game), User()
    )
    fit = load_fit(game, "virtual")
    assert (fit.area_in((1560, 720)), fit.touch_confirmed, result.report.warnings) == (
        (0, 0, 1500, 720),
        True,
        [],
    )
    assert (cv2.imread(str(result.picture_file)) == (80, 255, 80)).all(axis=2).sum() > 1000


def test_a_guided_user_gives_every_screen_and_digit(bare):
    phone = link()
    assert (
        calibrate_phone(MenuNavigator(phone.device(), bare), User(phone.game)).report.warnings == []
    )
    reader, other = Reader(load_game("bare")), link(level=3).game
    for screen in ("pause", "fail", "success", "playing"):
        other.screen = screen
        assert reader.read(other.draw(960, 540)).screen == screen
    for tenths in (123, 456, 789, 0):
        other.world.ticks = 6 * tenths
        assert reader.read(other.draw(960, 540)).values["time"] == tenths / 10


def test_without_a_timer_the_user_names_the_digits_that_show(bare):
    phone = link()
    untimed = {"numbers": {"timer": None}, "screens": {"playing": {"shows": ["counter"]}}}
    calibrate_phone(MenuNavigator(phone.device(), bare.draft(untimed).save()), User(phone.game))
    values = Reader(load_game("bare")).read(link().game.draw(960, 540)).values
    assert values == {"diamonds": 0, "diamonds_total": 7}


def test_unattended_it_finds_what_it_can_and_warns_of_the_rest(bare):
    result = calibrate_phone(MenuNavigator(link().device(), bare), User())
    assert Reader(load_game("bare")).missing_screens() == ["success"]
    assert len(result.report.warnings) == 1
    assert "success" in result.report.warnings[0]


@pytest.mark.parametrize(
    ("name", "width"),
    [("DejaVuSans", 1680), ("DejaVuSans-Bold", 1280), ("DejaVuSansMono-Bold", 960)],
)
def test_a_timer_teaches_a_font_never_seen(bare, font, name, width):
    phone = link(width=width, font=font(name))
    calibrate_phone(MenuNavigator(phone.device(), bare), User())
    reader, rng = Reader(load_game("bare")), random.Random(0)
    assert (reader.missing_digits("hud"), reader.missing_screens()) == ([], ["success"])
    assert phone.clock.now() < 120
    for frame in range(40):
        game, truth = somewhere_in_play(frame, rng, font(name))
        assert reader.read(game.draw(width // 2, 360)).values == truth


@pytest.mark.parametrize("delay_ms", [330, 900])
def test_a_timer_teaches_through_slow_screenshots(bare, delay_ms):
    calibrate_phone(MenuNavigator(link(capture_delay_ms=delay_ms).device(), bare), User())
    game, truth = somewhere_in_play(0, random.Random(4))
    reader = Reader(load_game("bare"))
    assert (reader.missing_digits("hud"), reader.read(game.draw(780, 360)).values) == ([], truth)


def test_only_the_digits_that_are_missing_are_filled_in(bare):
    for digit in "01234567":
        mask = load_game("practice").picture(f"digits/{digit}.png")
        write_picture(Path(f"templates/bare/digits/{digit}.png"), mask)
    calibrate_phone(MenuNavigator(link().device(), load_game("bare")), User())
    assert sorted(path.stem for path in Path("templates/bare/local/digits").iterdir()) == ["8", "9"]


def test_a_new_font_replaces_the_masks_and_the_old_ones_are_kept(bare, font):
    calibrate_phone(MenuNavigator(link().device(), bare), User())
    old = Path("templates/bare/local/digits/4.png").read_bytes()
    calibrate_phone(
        MenuNavigator(link(font=font("DejaVuSerif-Bold")).device(), load_game("bare")), User()
    )
    game, truth = somewhere_in_play(0, random.Random(1), font("DejaVuSerif-Bold"))
    assert Reader(load_game("bare")).read(game.draw(780, 360)).values == truth
    assert old in [
        path.read_bytes() for path in Path().glob("templates/bare/local/backups/*/digits/4.png")
    ]


def test_a_clipped_box_is_widened():
    narrow = {"numbers": {"counter": {"box": {"edges": [0.16, 0.085, 0.38, 0.185]}}}}
    said = []
    calibrate_phone(
        MenuNavigator(link().device(), load_game("practice").draft(narrow).save()),
        Unattended(said.append),
    )
    assert any("'counter' was clipped" in line for line in said)
    assert (
        Reader(load_game("practice")).read(link().game.draw(780, 360)).values["diamonds_total"] == 7
    )


@pytest.mark.parametrize("asked", [False, True])
def test_a_stale_template_is_reported_and_replaced_only_on_request(asked):
    game = load_game("practice")
    game = game.draft({}, {"fail.png": game.picture("pause.png")}).save()
    phone = link()
    report = calibrate_phone(
        MenuNavigator(phone.device(), game), User(phone.game if asked else None)
    ).report
    phone.game.screen = "fail"
    read = Reader(load_game("practice")).read(phone.game.draw(780, 360)).screen
    stale = any("'fail' has gone stale" in warning for warning in report.warnings)
    assert (stale, read) == ((False, "fail") if asked else (True, "unknown"))


def test_the_report_gives_margins_and_rates():
    table = calibrate_phone(
        MenuNavigator(link().device(), load_game("practice")), User()
    ).report.table
    rows = {line.split()[0]: line.split()[1:] for line in table.splitlines()}
    own, others, threshold, margin = map(float, rows["fail"])
    assert margin == pytest.approx(min(own - threshold, threshold - others), abs=0.011)
    assert margin > 0.1
    assert rows["diamonds"][1:] == ["0.0%", "0.0%"]


def test_train_calibrates_a_bare_profile_and_meets_the_win_screen(bare, run):
    run("train", "--game", "bare", "--agent", "random", "--episodes", 1, "--seed", 0)
    out = run("record", "--game", "bare", "--episodes", 2, "--seed", 0, "--out", "r").out
    assert "Captured the 'success' screen" in out
    assert "Won 2 of 2" in out


@pytest.mark.parametrize("has_pause_menu", [False, True])
def test_balloma_from_geometry_alone(real, has_pause_menu):
    app = RealBalloma(has_pause_menu=has_pause_menu)
    result = calibrate_phone(
        MenuNavigator(link(app, cutout_px=53).device(), load_game("balloma")), User()
    )
    reader = Reader(load_game("balloma"))
    assert reader.missing_screens() == ["pause"] * (not has_pause_menu) + ["success"]
    assert reader.read(cv2.imread(str(real / "balloma/fail_s8_small.png"))).screen == "fail"
    assert (result.fit.touch_confirmed, app.screen, app.stray_touches) == (True, "playing", 0)


def test_touches_that_do_nothing_are_not_confirmed():
    phone = link()
    phone.game.touch = lambda *_: None
    assert not calibrate_phone(
        MenuNavigator(phone.device(), load_game("practice")), User()
    ).fit.touch_confirmed
    phone.game.screen = "fail"
    with pytest.raises(DeviceError, match="taps on the 'fail' screen change nothing"):
        calibrate_phone(MenuNavigator(phone.device(), load_game("practice")), User())


@pytest.mark.parametrize("has_pause_menu", [False, True])
def test_play_is_left_through_a_pause_menu_that_has_no_template(balloma, has_pause_menu):
    app = RealBalloma(has_pause_menu=has_pause_menu)
    assert MenuNavigator(link(app).device(), balloma).restart().screen == "playing"
    assert (app.restarts, app.stray_touches) == (has_pause_menu, 0)


def test_it_leaves_a_new_game_behind(monkeypatch):
    monkeypatch.setattr(
        "device_env.simulator.game.world.World.push", lambda *_: None
    )  # it never falls
    phone = link()
    calibrate_phone(MenuNavigator(phone.device(), load_game("practice")), User())
    assert (phone.game.screen, phone.game.world.tenths < 20) == ("playing", True)


def test_a_menu_that_play_did_not_lead_to_is_not_taken_for_an_ending(bare):
    phone = link()
    phone.game.screen = "success"
    with pytest.raises(DeviceError, match="no known screen"):
        calibrate_phone(MenuNavigator(phone.device(), bare), User())
    assert Reader(load_game("bare")).missing_screens() == ["pause", "fail", "success"]


def test_pressing_enter_during_play_captures_nothing(bare):
    class Hasty(User):
        answers = iter([True, True, False])

        def ready(self, request):
            return next(self.answers)

    phone = link()
    calibrate_phone(MenuNavigator(phone.device(), bare), Hasty(phone.game))
    assert Reader(load_game("bare")).missing_screens() == ["success"]

"""The desktop device, on an X server of the test's own."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from device_env import make
from device_env.common.errors import DeviceError, InputError
from device_env.controls.gestures import Keys, KeyTap, Swipe, Tap
from tests.support import csv_rows, eventually, running_neverball

X = pytest.importorskip("Xlib.X", reason="python-xlib is not installed")


class Desk:
    """Two windows that note what they are sent."""

    def __init__(self):
        from Xlib.display import Display

        self.server, self.events = Display(), []
        self.server.change_keyboard_control(auto_repeat_mode=X.AutoRepeatModeOff)
        heard = X.KeyPressMask | X.KeyReleaseMask | X.ButtonPressMask | X.ButtonReleaseMask
        self.windows = {}
        for title, x, colour in (("Puzzle 1.2", 100, 0xFF8000), ("Puzzle - notes", 450, 0x0000FF)):
            window = self.server.screen().root.create_window(
                x, 50, 300, 200, 0, X.CopyFromParent, background_pixel=colour, event_mask=heard
            )
            window.set_wm_name(title)
            window.map()
            self.windows["game" if x == 100 else "notes"] = window
        self.focus("game")

    def focus(self, name):
        self.windows[name].set_input_focus(X.RevertToNone, X.CurrentTime)
        self.server.sync()

    def heard(self, name, kind):
        self.server.sync()
        while self.server.pending_events():
            self.events.append(self.server.next_event())
        return [e for e in self.events if e.type == kind and e.window == self.windows[name]]

    def keys_down(self):
        return sum(byte.bit_count() for byte in self.server.query_keymap())


@pytest.fixture
def desk(display):
    desk = Desk()
    yield desk
    desk.server.close()


def navigator_on(device):
    return make.open_navigator(*make.resolve(make.EnvSettings(device=device, game="practice")))


@pytest.fixture
def navigator(desk):
    navigator = navigator_on("desktop:puzzle")
    yield navigator
    navigator.device.close()


def test_it_sees_the_window_and_clicks_in_it(desk, navigator):
    snapshot = navigator.look()
    assert snapshot.area.shape == (200, 300, 3)
    assert (snapshot.area == (0, 128, 255)).all()
    navigator.do(Tap((0.5, 0.25)), snapshot)
    navigator.do(Swipe((0.1, 0.1), (0.9, 0.5), 80), snapshot)
    eventually(lambda: len(desk.heard("game", X.ButtonRelease)) == 2)
    for kind, places in (
        (X.ButtonPress, [(150, 50), (30, 20)]),
        (X.ButtonRelease, [(150, 50), (270, 100)]),
    ):
        assert [(e.event_x, e.event_y) for e in desk.heard("game", kind)] == places


def test_devices_lists_the_windows_apart_from_the_phones(desk, shelf, run, monkeypatch):
    serial, _ = shelf.attach()
    assert "--device 'desktop:Puzzle 1.2'  (300x200)" in run("devices").out
    assert [line["serial"] for line in run("devices", "--json").json] == [serial]
    desk.windows["notes"].set_wm_name("Puzzle 1.2")
    desk.focus("notes")
    listed = [line["device"] for line in run("devices", "--windows", "--json").json]
    assert listed == ["desktop:300x200+100+50", "desktop:300x200+450+50"]
    navigator = navigator_on(listed[1])
    assert (navigator.look().area == (255, 0, 0)).all()
    navigator.device.close()
    monkeypatch.delenv("DISPLAY")
    without = run("devices")
    assert (len(without.out.splitlines()), without.err) == (1, "")
    assert "Set DISPLAY" in run("devices", "--windows", status=2).err


def test_a_region(desk):
    navigator = navigator_on("desktop:100x80+150+100")
    navigator.do(Tap((0.5, 0.5)), snapshot := navigator.look())
    navigator.device.close()
    (press,) = eventually(lambda: desk.heard("game", X.ButtonPress))
    assert (snapshot.area.shape, press.event_x, press.event_y) == ((80, 100, 3), 100, 90)


def test_a_key_is_tapped_and_input_is_heard_only_while_the_game_has_the_focus(desk, navigator):
    from Xlib.ext.xtest import fake_input

    listener, snapshot, heard = navigator.device.touchscreen(), navigator.look(), []

    def hear():
        heard.extend(listener.touches(snapshot.viewport))
        return [(touch.phase, touch.key, touch.at) for touch in heard]

    hear()
    navigator.do(KeyTap(("left",)), snapshot)
    assert eventually(lambda: desk.heard("game", X.KeyRelease)) and not desk.keys_down()
    navigator.do(Tap((0.5, 0.25)), snapshot)
    eventually(lambda: hear()[-1:] == [("up", None, (0.5, 0.25))])
    assert hear()[:3] == [
        ("down", "left", (0, 0)),
        ("up", "left", (0, 0)),
        ("down", None, (0.5, 0.25)),
    ]
    desk.focus("notes")
    before = hear()
    for kind in (X.KeyPress, X.KeyRelease):
        fake_input(desk.server, kind, desk.server.keysym_to_keycode(ord("p")))
    eventually(lambda: desk.heard("notes", X.KeyRelease))
    time.sleep(0.2)
    desk.focus("game")
    assert hear() == before
    listener.close()


def test_keys_stay_down_until_changed_or_closed(desk, navigator):
    navigator.do(Keys(("left", "r")), navigator.look())
    eventually(lambda: desk.keys_down() == 2)
    assert not any(event.send_event for event in desk.heard("game", X.KeyPress))
    navigator.do(Keys(("r",)), navigator.look())
    eventually(lambda: desk.keys_down() == 1)
    navigator.device.controller.close()
    eventually(lambda: desk.keys_down() == 0)


def test_without_the_focus_nothing_is_sent_or_seen(desk, navigator):
    snapshot = navigator.look()
    navigator.do(Keys(("up",)), snapshot)
    eventually(desk.keys_down)
    desk.focus("notes")
    eventually(lambda: desk.keys_down() == 0)
    for gesture in (Keys(("a",)), Tap((0.5, 0.5))):
        assert not navigator.device.controller.send(gesture, snapshot.viewport)
    time.sleep(0.1)
    assert desk.heard("notes", X.KeyPress) == desk.heard("game", X.ButtonPress) == []
    assert not navigator.look().area.any()


def test_no_click_goes_to_a_window_that_lies_over_the_game(desk, navigator):
    desk.windows["notes"].configure(x=250, stack_mode=X.Above)
    desk.server.sync()
    snapshot, open_on = navigator.look(), navigator.device.controller
    assert (
        open_on.send(Tap((0.8, 0.5)), snapshot.viewport),
        open_on.send(Tap((0.2, 0.5)), snapshot.viewport),
    ) == (False, True)


def test_two_threads_can_ask_about_the_window(navigator):
    source = navigator.device.source
    with ThreadPoolExecutor(2) as pool:
        rects = list(pool.map(lambda _: source.focused_rect(), range(1500), timeout=60))
    assert set(rects) == {(100, 50, 400, 250)}


def test_a_window_that_is_absent_or_closes(desk, navigator):
    with pytest.raises(InputError, match=r"No window is titled 'Chess'.*'Puzzle 1\.2'"):
        navigator_on("desktop:Chess")
    desk.windows["game"].destroy()
    desk.server.sync()
    with pytest.raises(DeviceError, match="has closed"):
        navigator.look()


def test_neverball_from_geometry_alone(display, neverball, run):
    with running_neverball("coins"):
        out = run(
            "train", "--device", "desktop", "--game", "neverball", "--agent", "random",
            "--episodes", 2, "--seconds", 12, "--seed", 1, "--out", "run",
        ).out  # fmt: skip
    assert "Learned the digits 0 to 9" in out
    rows = [row for row in csv_rows("run/steps.csv") if row["screen"] == "playing"]
    read = [row for row in rows if row["read_time_left"] and row["read_coins"]]
    assert {row["episode"] for row in rows} == {"1", "2"}
    assert len(read) > 0.9 * len(rows)
    for episode in "12":
        times = [int(row["read_time_left"]) for row in read if row["episode"] == episode]
        assert times == sorted(times, reverse=True)
        assert 56 <= times[0] <= 60
        assert times[-1] < times[0]

"""The page's clock and input, fast-forwarded. The tests share one browser."""

from contextlib import closing

import numpy as np
import pytest

from device_env import make
from device_env.backends.registry import backend_of
from device_env.common.display import Viewport
from device_env.common.geometry import Rect
from device_env.controls.gestures import Fingers, Hold, Keys, Lift, Press, Swipe, Tap, Tilt

SIZE = 200, 400
WHOLE = Viewport(Rect(0, 0, *SIZE), SIZE, SIZE)


class Probe:
    def __init__(self, device):
        self.device, self.evaluate = device, device.source.session.evaluate

    def after(self, seconds, gesture=None):
        assert gesture is None or self.device.controller.send(gesture, WHOLE)
        return self.device.source.grab(self.device.clock.now() + seconds).image

    def heard(self):
        """The page's events since the last call, with frames counted from that call."""
        return self.evaluate(
            """{ const from = window.heardAt ?? 0; heardAt = frames_;
            log.splice(0).map(([type, frame, what]) => [type, frame - from, what]) }"""
        )


@pytest.fixture(scope="module")
def device(pages):
    web = {"width": SIZE[0], "height": SIZE[1], "timeout_s": 60}
    settings = make.EnvSettings(device=f"web:{pages / 'probe.html'}", web=web)
    with closing(backend_of(settings).open(None)) as device:
        yield device


@pytest.fixture
def probe(device):
    (probe := Probe(device)).heard()
    return probe


def test_it_is_a_phone_whose_clocks_move_together_and_only_when_told(probe):
    shape = "[innerWidth, innerHeight, navigator.maxTouchPoints > 1, 'ontouchstart' in window]"
    assert probe.evaluate(shape) == [*SIZE, True, True]
    probe.evaluate(
        """window.order = [];
        const [began, date] = [performance.now(), Date.now()];
        const note = (what) => order.push([what, Math.round(performance.now() - began)]);
        setTimeout(async () => { note("timeout"); await null; await null; note("promise") }, 30);
        setTimeout(note, 30, "second");
        setTimeout(() => { throw Error("does not stop the clock") }, 35);
        clearTimeout(setTimeout(note, 10, "never"));
        const every = setInterval(note, 400, "interval");
        setTimeout(() => {
          clearInterval(every);
          order.push([new Date() - date, Math.round(new Event("a").timeStamp - began)]);
        }, 900);
        let spins = 0;
        (function spin() { if (++spins < 1e9 && order.length < 6) setTimeout(spin) })();
        window.before = frames_"""
    )
    probe.after(0)
    assert probe.evaluate("order") == []
    assert probe.after(2).shape == (400, 200, 3)
    assert probe.evaluate("[frames_ - before, ...order]") == [
        120, ["timeout", 30], ["promise", 30], ["second", 30], ["interval", 400],
        ["interval", 800], [900, 900],
    ]  # fmt: skip


def test_no_frame_is_stale(probe):
    for step in range(40):
        image = probe.after(0.1, Tap((0.5, 0.5)) if step % 3 else None)
        assert image[10, 10, 2] == probe.evaluate("frames_ % 256")


def test_animations_follow_the_clock_and_send_their_events(probe):
    probe.evaluate(
        """slider.className = "going";
        fader.style.background = "rgb(200, 200, 200)";
        const animation = fader.animate({ left: ["0px", "0px"] }, 300);
        animation.finished.then(() => log.push(["finished", frames_, null]));
        void 0"""
    )
    image = probe.after(0.25)
    assert np.flatnonzero(image[50, :, 2] < 128)[0] == 25
    assert abs(int(image[90, 10, 0]) - 100) <= 1
    assert np.array_equal(probe.after(0), image)
    probe.after(1)
    # As in a browser, an animation's events come before the frame's own callback.
    assert probe.heard() == [
        ["finished", 17, None], ["transitionend", 29, None], ["animationend", 59, None],
    ]  # fmt: skip


def test_gestures_are_real_touches_that_take_page_time(probe):
    probe.after(0.1, Tap((0.5, 0.5)))
    tap = [["touchstart", 0, [[100, 200]]], ["touchend", 3, []], ["click", 3, []]]
    assert probe.heard() == tap
    probe.after(0.1, Press((0.5, 0.5), 300))
    assert not probe.device.controller.send(Tap((0.1, 0.1)), WHOLE)  # gestures never queue
    probe.after(0.3)
    assert probe.heard()[:2] == [tap[0], ["touchend", 18, []]]
    probe.after(0.1, Tap((0.5, 0.5)))
    assert probe.heard() == tap
    probe.after(0.2, Swipe((0.2, 0.5), (0.8, 0.5), 100))
    assert probe.heard() == [
        ["touchstart", 0, [[40, 200]]], ["touchmove", 2, [[80, 200]]],
        ["touchmove", 4, [[120, 200]]], ["touchmove", 6, [[160, 200]]], ["touchend", 6, []],
    ]  # fmt: skip
    assert not probe.device.controller.can(Tilt)


def test_fingers_and_keys_are_held_from_step_to_step(probe):
    for gesture in (
        Hold((0.5, 0.5), (0.75, 0.5)),
        Keys(("left", "a")),
        Fingers(((0.75, 0.5), (0.25, 0.75))),
        Fingers((None, (0.25, 0.9))),
        Keys(("a", "space")),
        Lift(),
        Keys(),
    ):
        probe.after(0.05, gesture)
    assert probe.heard() == [
        ["touchstart", 0, [[100, 200]]], ["touchmove", 0, [[150, 200]]],
        ["keydown", 3, "ArrowLeft"], ["keydown", 3, "KeyA"],
        ["touchstart", 6, [[150, 200], [50, 300]]],
        ["touchend", 9, [[50, 300]]], ["touchmove", 9, [[50, 360]]],
        ["keyup", 12, "ArrowLeft"], ["keydown", 12, "Space"],
        ["touchend", 15, []], ["keyup", 18, "KeyA"], ["keyup", 18, "Space"],
    ]  # fmt: skip


@pytest.mark.parametrize("sandbox", ["allow-scripts allow-same-origin", "allow-scripts"])
def test_an_iframe_has_the_clock_and_the_touches_too(probe, sandbox):
    probe.evaluate(
        f"""new Promise((onload) => {{
          const frame = Object.assign(document.createElement("iframe"), {{ id: "inner", onload }});
          Object.assign(frame, {{ sandbox: "{sandbox}", src: "probe.html" }});
          frame.style = "position: absolute; top: 200px; left: 0; width: 200px; border: 0";
          document.body.append(frame);
        }}).then(() => 0)"""
    )
    assert probe.after(0.5, Tap((0.5, 0.75)))[210, 10, 2] == 30
    tab = probe.device.source.session._tab
    inner = probe.device.source.session._browser.submit(tab.page.frames[1].evaluate("log"))
    assert [event[:2] for event in inner.result()] == [
        ["touchstart", 0], ["touchend", 3], ["click", 3],
    ]  # fmt: skip
    probe.evaluate("inner.remove()")


def test_a_seed_fixes_the_frames_and_empties_the_profile(probe):
    def played(seed):
        probe.device.reseed(seed)
        assert probe.evaluate("[localStorage.kept, document.cookie]") == [None, ""]
        probe.evaluate("localStorage.kept = 1; document.cookie = 'a=1'")
        frames = [probe.after(0.1, Tap((0.5, 0.5))) for _ in range(3)]
        probe.evaluate("setTimeout(() => location.reload(), 100)")
        probe.after(0.1)
        probe.device.source.session._browser.submit(reloaded()).result()
        return np.array([*frames, probe.after(0.1)])

    async def reloaded():
        await probe.device.source.session._tab.page.wait_for_function("frames_ === 0", polling=20)

    first = played(1)
    assert np.array_equal(first, played(1))
    assert not np.array_equal(first[0], first[3])  # a reload does not repeat the numbers
    probe.device.reseed(2)
    assert not np.array_equal(first[0], probe.after(0.1))

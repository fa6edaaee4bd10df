"""Tries each way to capture and to touch a phone, and ranks them by touch-to-screen latency."""

from dataclasses import dataclass
from statistics import median

from device_env.backends.android.capture.screencap import Screencap
from device_env.backends.android.methods import CAPTURES, CONTROLS, PhoneMethods
from device_env.common.clock import RealClock
from device_env.common.errors import DeviceError
from device_env.controls.gestures import Tap
from device_env.profiles.profile import PLAYING, UNKNOWN
from device_env.recovery.menus import MenuNavigator

_BLACK = 24
_WATCH_S = 1.2
_REACTION_S = 4
_TAPS = 3
_ENOUGH_S = 0.4  # a method this slow needs no second try to be ranked
_TIE_MS = 30  # within this, the order of preference decides


@dataclass(frozen=True)
class Trial:
    """A still screen gives a stream no frame rate, and a game with no pause button no latency."""

    capture: str
    control: str
    fps: float | None = None
    delay_ms: float | None = None
    problem: str | None = None


def skip_black_streams(methods: PhoneMethods) -> None:
    """Some phones' encoders give only black, and no error."""
    capture = methods.capture
    while not capture.names[0].startswith("screencap") and methods.grab().image.max() < _BLACK:
        if Screencap(methods.adb, RealClock(), png=True).grab().image.max() < _BLACK:
            return  # so is the screen
        if methods.grab().image.max() < _BLACK:
            capture.fall_back(f"{capture.names[0]} shows only black.")


def try_methods(
    navigator: MenuNavigator, methods: PhoneMethods, capture: str | None, control: str | None
) -> tuple[list[Trial], Trial]:
    """Every trial, and the best, which `methods` is left using. No other is tried for one given."""
    touch, captures = methods.control.names[0], [capture] if capture else CAPTURES
    trials = [_trial(navigator, methods, name, touch) for name in captures]
    best = best_of(trials)
    others = [name for name in ([control] if control else CONTROLS) if name != touch]
    trials += [_trial(navigator, methods, best.capture, name) for name in others]
    same_capture = [trial for trial in trials if trial.capture == best.capture]
    best = best_of(sorted(same_capture, key=lambda trial: CONTROLS.index(trial.control)))
    methods.close()
    methods.prefer(best.capture, best.control)
    return trials, best


def table(trials: list[Trial], best: Trial) -> str:
    lines = [f"{'Capture':15}{'Touch':8}{'Frames/s':>9}{'Touch to screen':>17}"]
    for trial in trials:
        fps = "-" if trial.fps is None else f"{trial.fps:.1f}"
        delay = "-" if trial.delay_ms is None else f"{trial.delay_ms:.0f} ms"
        figures = trial.problem or f"{fps:>9}{delay:>17}" + "  <- kept" * (trial is best)
        lines.append(f"{trial.capture:15}{trial.control:8}{figures}")
    return "\n".join(lines)


def best_of(trials: list[Trial]) -> Trial:
    working = [trial for trial in trials if trial.problem is None]
    if not working:
        raise DeviceError(str(trials[-1].problem))

    def cost_ms(trial: Trial) -> float:
        if all(other.delay_ms is not None for other in working):
            return trial.delay_ms or 0
        # A stream's rate says more about how much the screen moves than about the method.
        return 1000 / (trial.fps or 1) if trial.capture.startswith("screencap") else 0

    if len({trial.capture for trial in working}) == 1 and any(t.delay_ms is None for t in working):
        return working[0]  # only latency can tell two ways to touch apart
    least = min(map(cost_ms, working))
    return next(trial for trial in working if cost_ms(trial) <= least + _TIE_MS)


def _trial(navigator: MenuNavigator, methods: PhoneMethods, capture: str, control: str) -> Trial:
    methods.close()
    methods.capture.use([capture])
    methods.control.use([control])
    try:
        methods.can(Tap)
        screen = navigator.look_until(lambda now: now.screen != UNKNOWN, _REACTION_S).screen
        if screen == UNKNOWN:
            raise DeviceError("The game is not recognised in its pictures.")
        if screen != PLAYING:
            navigator.restart()
        return Trial(capture, control, _frame_rate(navigator), _latency_ms(navigator))
    except DeviceError as error:
        return Trial(capture, control, problem=str(error))


def _frame_rate(navigator: MenuNavigator) -> float | None:
    source, clock = navigator.device.source, navigator.device.clock
    stamps: set[float] = set()
    until_s = clock.now() + _WATCH_S
    while clock.now() < until_s or not stamps:
        frame = source.grab(clock.now() + 0.004)
        stamps.add(frame.arrived_s or clock.now())
    if frame.arrived_s is None:
        return len(stamps) / (clock.now() - until_s + _WATCH_S)
    return (len(stamps) - 1) / (max(stamps) - min(stamps)) if len(stamps) > 2 else None


def _latency_ms(navigator: MenuNavigator) -> float | None:
    """From tapping pause until a picture of the menu has arrived, the game's reaction included."""
    playing, clock = navigator.game.profile.screens[PLAYING], navigator.device.clock
    if playing.button is None or not navigator.perception.reader.knows(playing.leads_to):
        return None
    latencies_s: list[float] = []
    while len(latencies_s) < _TAPS and sum(latencies_s) < _ENOUGH_S:
        snapshot = navigator.look()
        started_s = clock.now()
        navigator.tap(playing.button, snapshot, wait=navigator.device.controller.slow)
        after = navigator.look_until(lambda now: now.screen != PLAYING, _REACTION_S, 0.004)
        if after.screen == PLAYING:
            raise DeviceError("A tap on pause changed nothing.")
        latencies_s.append(clock.now() - started_s)
        navigator.restart()
    return 1000 * median(latencies_s)

"""Gets the play that a profile is learned from: a person's, or random play."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from balloma_agent.common.terminal import Terminal
from balloma_agent.config.settings import RunSettings
from balloma_agent.web.observing import PagePlayer
from balloma_agent.web.serving import serving
from calibration.sources.live.camera import Camera
from calibration.sources.live.explorer import Explorer
from calibration.sources.live.watching import watch
from calibration.sources.prompter import Prompter
from device_env.backends.base import Backend, TouchSource
from device_env.common.errors import DeviceError, InputError
from device_env.controls.registry import Control
from device_env.profiles.games import Game

_OBSERVED_MINUTES, _RATE_HZ = 2, 10
# Exploring is over after so many rounds and seconds, or after the most seconds.
_ENOUGH = ((6, 60), (3, 90), (2, 130))
_MOST_S, _FURTHER_S, _MOST_FRAMES = 200, 45, 1500
_NO_GAMES = ("launcher", "systemui", "com.android.settings", "com.android.vending")


def in_real_time(given: RunSettings) -> RunSettings:
    """A person cannot play a page that is fast-forwarded."""
    web = getattr(given, "web").model_copy(update={"real_time": True})  # noqa: B009
    return given.model_copy(update={"web": web})


def check_device(backend: Backend, explores: bool, allowed: bool, prompter: Prompter) -> None:
    able = backend.capabilities
    if not able.live:
        raise InputError("Stored frames cannot be played. Give --observe instead of --explore.")
    if not (explores or able.real_time):
        raise InputError(
            f"Nobody can play on '{backend.name}'. Give --explore, or another --device."
        )
    question = (
        f"This will touch {backend.name} at random for a few minutes. It keeps off words that "
        "offer a purchase, an advert or a sign-in, but it cannot read every picture or language. "
        "Go on?"
    )
    if explores and able.attended and not (allowed or prompter.agrees(question)):
        raise InputError(
            f"Random touches on {backend.name} need your consent, which --yes does not give. "
            "Answer y when you are asked, or add --allow-random-touches."
        )


def require(control: Control, camera: Camera) -> None:
    if not camera.device.controller.can(control.needs):
        raise InputError(f"{camera.device.name} {control.if_unsupported}.")


@contextmanager
def opened(backend: Backend, game: Game, given: RunSettings) -> Iterator[Camera]:
    backend.settings = backend.settings.model_copy(update={"rate": given.rate or _RATE_HZ})
    with closing(backend.open(game)) as device:
        if device.reseed and given.seed is not None:
            device.reseed(given.seed)
        app = device.app or device.foreground_app()
        if device.system and (app is None or any(name in app for name in _NO_GAMES)):
            raise InputError(
                f"{device.name} shows {app or 'no app'}. Unlock it, and open the game first."
            )
        with (camera := Camera(device, app, given.care)).running():
            yield camera


def explore(
    explorer: Explorer,
    camera: Camera,
    given: RunSettings,
    terminal: Terminal,
    further: bool = False,
) -> None:
    if not further:
        terminal.say(f"Playing {camera.device.name} at random.")
    explorer.begin()
    began_s, frames = camera.time_s, len(camera.capture.times)
    most_s = _FURTHER_S if further else 60 * given.minutes if given.minutes else _MOST_S
    while (played_s := camera.time_s - began_s) < most_s:
        enough = any(explorer.rounds >= rounds and played_s > s for rounds, s in _ENOUGH)
        if not given.minutes and (enough or len(camera.capture.times) - frames > _MOST_FRAMES):
            break
        before = explorer.rounds
        explorer.step()
        if explorer.rounds > before:
            terminal.say(f"Round {explorer.rounds} seems to be over, after {played_s:.0f} s.")
    explorer.release()


def observe(
    camera: Camera, given: RunSettings, port: int, launch: bool, terminal: Terminal
) -> None:
    """Ctrl-C ends the watching early."""
    device, seconds = camera.device, 60 * (given.minutes or _OBSERVED_MINUTES)
    with ExitStack() as stack:
        source: TouchSource | None = None
        page = None if device.capabilities.attended else PagePlayer(camera, str(given.game))
        if page:
            source = stack.enter_context(closing(page))
            camera.look()
            stack.enter_context(
                serving(page.site, port, "Press Start on the page.", terminal, launch)
            )
            while not page.started.wait(0.2):
                camera.capture.forget_since(camera.time_s)
                camera.look()
        elif device.touchscreen:
            try:
                source = stack.enter_context(closing(device.touchscreen()))
            except DeviceError as error:
                terminal.warn(f"{str(error).partition(' Play in')[0]} Only the pictures are used.")
        terminal.say(
            f"Watching {device.name} for {seconds:.0f} s. Play a few rounds now, score, and lose "
            "at least twice. Ctrl-C ends the watching early."
        )
        with suppress(KeyboardInterrupt):
            watch(
                camera, source, seconds, lambda: bool(page and page.stopped.is_set()), terminal.say
            )
    terminal.say(
        "That is enough. Leave the game open: it will now be played at random, as a check."
    )

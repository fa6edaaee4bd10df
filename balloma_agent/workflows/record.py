"""Records a person's play: on the phone's own glass, or in the browser."""

from contextlib import closing

from balloma_agent.common.terminal import Terminal
from balloma_agent.rollout.actors import NoOpActor
from balloma_agent.rollout.game_session import GameSession
from balloma_agent.rollout.loop import Step
from balloma_agent.web.input import BrowserInput
from balloma_agent.workflows.calibrate_in_browser import announce
from calibration.web.server import LocalServer
from device_env.backends.android.getevent import Touchscreen
from device_env.backends.android.methods import PhoneMethods
from device_env.backends.desktop.windows import is_desktop
from device_env.common.errors import DeviceError, InputError
from device_env.recording.storage import RecordingWriter


def watch_a_person(session: GameSession, recorder: RecordingWriter, terminal: Terminal) -> None:
    source = session.device.source
    try:
        if not isinstance(source, PhoneMethods):
            raise DeviceError(f"Touches on {session.device.name} cannot be read.")
        touchscreen = Touchscreen(source.adb, session.device.clock)
    except DeviceError as error:
        terminal.warn(f"{error} Only frames are saved, which no agent can learn from.")
        session.play_and_report(NoOpActor())
        return
    heard = 0

    def after(step: Step) -> None:
        nonlocal heard
        recorder.add_touches(touches := touchscreen.touches(session.env.snapshot.viewport))
        heard += len(touches)
        if step.last and not heard:
            terminal.warn("No touch has been heard yet. If you did play, use 'record --web'.")

    with closing(touchscreen):
        session.play_and_report(NoOpActor(), after)


def play_in_browser(session: GameSession, port: int, terminal: Terminal) -> None:
    if is_desktop(session.device.name):
        raise InputError(
            "A window takes no input while the browser has the focus. Leave out --web."
        )
    person = BrowserInput(session.env)

    def after(step: Step) -> None:
        session.stop.asked = person.stopped.is_set()
        if step.last:
            person.note = f"Episode {step.episode}: {step.info['outcome']}."

    with LocalServer(person.site, port) as server:
        announce("Press Start on the page.", server.url, terminal)
        while not person.started.wait(0.2):
            pass  # a wait without an end would not notice Ctrl-C on Windows
        session.play_and_report(person, after)

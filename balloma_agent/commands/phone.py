import re
import threading
import time
from contextlib import ExitStack
from typing import Annotated

from typer import Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal
from device_env.common.errors import InputError


def phone(
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="0 takes a free port.")] = 5600,
    size: Annotated[str, Option(metavar="WxH", help="The screen, in pixels.")] = "1560x720",
    cutout: Annotated[
        int, Option(metavar="PX", min=0, max=400, help="The width of a cutout bar.")
    ] = 0,
    cutout_right: Annotated[bool, Option("--cutout-right", help="Turn the phone over.")] = False,
    override: Annotated[
        str | None, Option(metavar="WxH", help="An override size, as 'wm size' sets it.")
    ] = None,
    android: Annotated[int, Option(metavar="N", min=5, max=17, help="The Android version.")] = 13,
    delays: Annotated[bool, Option(help="Be as slow as real phones are reported to be.")] = True,
    emulator: Annotated[
        bool,
        Option("--emulator", help="Also serve an emulator's console, for tilt, on the port below."),
    ] = False,
    capture_delay_ms: Annotated[
        float, Option(metavar="MS", min=0, help="Added to each screenshot.")
    ] = 0,
    touch_delay_ms: Annotated[
        float, Option(metavar="MS", min=0, help="Before a touch takes effect.")
    ] = 0,
    fault: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Something to go wrong, such as cable, or all. Repeatable."),
    ] = None,
    fault_every: Annotated[
        float, Option(metavar="S", help="About how long it is between passing faults.")
    ] = 60,
    level: options.Level = None,
    font: Annotated[
        str | None, Option(metavar="FILE", help="A font file to draw the HUD in.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Fixes the ball's starting places.")
    ] = None,
) -> None:
    """Serve the virtual phone on loopback, for 'adb connect'."""
    import cv2

    from device_env.backends.virtual.settings import VirtualSettings
    from device_env.common.schema import validate
    from device_env.simulator.game.app import PracticeGame
    from device_env.simulator.phone.adbd import AdbDaemon
    from device_env.simulator.phone.console import Console
    from device_env.simulator.phone.device import VirtualPhone
    from device_env.simulator.phone.shell import Shell

    width, height = _landscape("--size", size)
    given = {
        "width": width, "height": height, "cutout_px": cutout, "cutout_right": cutout_right,
        "override": _landscape("--override", override) if override else None, "android": android,
        "capture_delay_ms": capture_delay_ms, "touch_delay_ms": touch_delay_ms, "level": level or 1,
        "font": font, "faults": fault or (), "fault_every_s": fault_every,
    }  # fmt: skip
    settings = validate(VirtualSettings, given, "the flags")
    hardware = settings.hardware().with_reported_delays() if delays else settings.hardware()
    virtual = VirtualPhone(
        hardware, PracticeGame(settings.level, seed, settings.font), time.monotonic
    )
    virtual.faults.plan(settings.passing_faults, fault_every, seed, time.monotonic())
    cv2.setNumThreads(1)  # leaves the other cores to whatever is playing
    virtual.screen()  # the first picture is slow, since it builds the level's textures
    if emulator and port < 2:
        raise InputError("--emulator needs the port below --port too. Give one, such as 5601.")
    with ExitStack() as stack:
        try:
            daemon = stack.enter_context(AdbDaemon(Shell(virtual), port))
            servers = [
                daemon,
                *([stack.enter_context(Console(virtual, port - 1))] if emulator else []),
            ]
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used: {error.strerror}. Give another --port."
            ) from error
        for server in servers:
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            stack.callback(server.shutdown)
        address = f"emu:{port - 1},{port}" if emulator else daemon.serial
        Terminal().say(
            f"The virtual phone ({width}x{height}, Android {android}) is listening. "
            f"Attach it with: adb connect {address}"
        )
        while True:
            time.sleep(0.5)
            while virtual.faults.forbidden:
                touch = virtual.faults.forbidden.popleft()
                excuse = ", already on its way" * touch.on_its_way
                Terminal().say(f"Forbidden touch: {touch.reason}{excuse}.")


def _landscape(flag: str, size: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,5})\s*[xX]\s*([0-9]{1,5})\s*", size)
    if not match:
        raise InputError(f"{flag} '{size}' is not a size. Write it like 1560x720.")
    short, long = sorted(map(int, match.groups()))
    return long, short

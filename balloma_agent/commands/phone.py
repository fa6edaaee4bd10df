import re
import threading
import time
from typing import Annotated

from typer import Option

from balloma_agent.commands import options
from balloma_agent.terminal import Terminal
from device_env.errors import InputError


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
    capture_delay_ms: Annotated[
        float, Option(metavar="MS", min=0, help="Added to each screenshot.")
    ] = 0,
    touch_delay_ms: Annotated[
        float, Option(metavar="MS", min=0, help="Before a touch takes effect.")
    ] = 0,
    level: options.Level = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Fixes the ball's starting places.")
    ] = None,
) -> None:
    """Serve the virtual phone on loopback, for 'adb connect'."""
    from device_env.files import validate
    from device_env.virtual.adbd import AdbDaemon
    from device_env.virtual.game import PracticeGame
    from device_env.virtual.phone import VirtualPhone
    from device_env.virtual.shell import Shell
    from device_env.virtual_device import VirtualSettings

    width, height = _landscape("--size", size)
    given = {
        "width": width, "height": height, "cutout_px": cutout, "cutout_right": cutout_right,
        "override": _landscape("--override", override) if override else None, "android": android,
        "capture_delay_ms": capture_delay_ms, "touch_delay_ms": touch_delay_ms, "level": level or 1,
    }  # fmt: skip
    settings = validate(VirtualSettings, given, "the flags")
    virtual = VirtualPhone(settings.hardware(), PracticeGame(settings.level, seed), time.monotonic)
    virtual.screen()  # the first picture is slow, since it builds the level's textures
    try:
        daemon = AdbDaemon(Shell(virtual), port)
    except OSError as error:
        raise InputError(
            f"Port {port} cannot be used: {error.strerror}. Give another --port."
        ) from error
    with daemon:
        threading.Thread(target=daemon.serve_forever, daemon=True).start()
        Terminal().say(
            f"The virtual phone ({width}x{height}, Android {android}) is listening. "
            f"Attach it with: adb connect {daemon.serial}"
        )
        try:
            while True:
                time.sleep(0.5)
                virtual.catch_up()
        finally:
            daemon.shutdown()


def _landscape(flag: str, size: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,5})\s*[xX]\s*([0-9]{1,5})\s*", size)
    if not match:
        raise InputError(f"{flag} '{size}' is not a size. Write it like 1560x720.")
    short, long = sorted(map(int, match.groups()))
    return long, short

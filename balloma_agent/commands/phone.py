import re
from typing import Annotated

from typer import Option

from balloma_agent.commands import options
from balloma_agent.common.terminal import Terminal
from device_env.common.errors import InputError


def phone(
    port: Annotated[int, Option(metavar="P", min=0, max=65535, help="0 takes a free port.")] = 5600,
    app: Annotated[
        str | None,
        Option(metavar="web:ADDRESS", help="A browser game to show in the practice game's place."),
    ] = None,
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
        int | None, Option(metavar="N", help="Fixes the game's random numbers.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A setting of --app, such as web.width=400."),
    ] = None,
) -> None:
    """Serve the virtual phone on loopback, for 'adb connect'."""
    from balloma_agent.config.layers import phone_app_backend
    from balloma_agent.workflows.phone import serve_phone
    from device_env.backends.virtual.settings import VirtualSettings
    from device_env.common.schema import validate

    if app is not None and (level or font):
        raise InputError("--level and --font are the practice game's. Leave them out with --app.")
    width, height = _landscape("--size", size)
    given = {
        "width": width, "height": height, "cutout_px": cutout, "cutout_right": cutout_right,
        "override": _landscape("--override", override) if override else None, "android": android,
        "capture_delay_ms": capture_delay_ms, "touch_delay_ms": touch_delay_ms, "level": level or 1,
        "font": font, "faults": fault or (), "fault_every_s": fault_every,
    }  # fmt: skip
    settings = validate(VirtualSettings, given, "the flags")
    backend = phone_app_backend(app, assignments or ())
    serve_phone(settings, backend, port, seed, delays, emulator, Terminal())


def _landscape(flag: str, size: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*([0-9]{1,5})\s*[xX]\s*([0-9]{1,5})\s*", size)
    if not match:
        raise InputError(f"{flag} '{size}' is not a size. Write it like 1560x720.")
    short, long = sorted(map(int, match.groups()))
    return long, short

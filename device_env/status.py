"""Asks a phone about its display and its foreground app, across Android's versions."""

import re

from device_env.adb import AdbPhone
from device_env.display import Display
from device_env.errors import DeviceError


def query_display(phone: AdbPhone) -> Display:
    answer = phone.run(["wm", "size"]).text
    display = parse_display(answer, phone.run(["dumpsys", "input"]).text)
    if display is None:
        raise DeviceError(
            f"{phone.serial} gave no screen size ('wm size' said {answer.strip()[:80]!r}). "
            "Wait until it has finished starting, and try again."
        )
    return display


def parse_display(wm_size: str, dumpsys_input: str) -> Display | None:
    found = re.findall(r"(Physical|Override) size: ([1-9]\d{0,4})x([1-9]\d{0,4})", wm_size)
    sizes = {kind: (int(width), int(height)) for kind, width, height in found}
    if "Physical" not in sizes:
        return None
    return Display(sizes["Physical"], sizes.get("Override"), _rotation(dumpsys_input))


def _rotation(dumpsys_input: str) -> int | None:
    # InputDeviceOrientation is no substitute: it stays 0 on ordinary touchscreens.
    for pattern in (
        r"Viewport.*?displayId=0,.*?orientation=(?:ROTATION_|Rotation)?(0|90|180|270|[123])\b",
        r"SurfaceOrientation: ([0-3])",
    ):
        if match := re.search(pattern, dumpsys_input):
            return int(match[1]) // 90 or int(match[1])
    return None


def foreground_app(phone: AdbPhone) -> str | None:
    """The package that has the focus, or None if that is a system window or is not known."""
    for section in ("displays", "windows"):  # from Android 10; before it
        if package := parse_foreground(phone.run(["dumpsys", "window", section]).text):
            return package
    return None


def parse_foreground(dumpsys_window: str) -> str | None:
    match = re.search(r"mCurrentFocus=Window\{\w+ (?:u\d+ )?([\w.]+)/", dumpsys_window)
    return match[1] if match else None

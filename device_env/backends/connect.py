"""Chooses a device and a game from what the user gave, and opens them."""

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from device_env.backends.android.adb import AdbPhone, NoAdbError, list_phones
from device_env.backends.android.input.emulator import has_console
from device_env.backends.android.methods import PhoneMethods
from device_env.backends.android.system import AndroidSystem, phone_file
from device_env.backends.desktop.windows import DESKTOP, is_desktop, open_windows, titled
from device_env.backends.device import Device
from device_env.backends.replay.device import REPLAY, FrameSequence
from device_env.backends.virtual.device import VIRTUAL, VirtualDevice, VirtualSettings
from device_env.common.advice import needs
from device_env.common.clock import RealClock
from device_env.common.errors import InputError
from device_env.common.locks import locked
from device_env.common.schema import suggest
from device_env.profiles.games import first_game, game_names
from device_env.recording import footage, storage

ALL, FIRST_GAME = "all", "balloma"


@dataclass(frozen=True)
class Choice:
    """`notice` is set when the virtual phone stands in, and says why."""

    name: str
    notice: str | None = None


def listed_devices(device: str) -> list[str]:
    """Several devices are kept as one text, with commas. A path or a title may have its own."""
    alone = device.startswith(REPLAY) or is_desktop(device)
    return [device] if alone else [name.strip() for name in device.split(",")]


def is_shelf(device: str | None) -> bool:
    return device is not None and (device == ALL or len(listed_devices(device)) > 1)


def is_virtual(device: str | None) -> bool:
    return set(listed_devices(device or "")) == {VIRTUAL}


def choose_device(wanted: str | None) -> Choice:
    """A phone that is attached but unusable is an error, never a reason to go virtual."""
    if wanted is not None and not wanted.strip():
        raise InputError("--device is empty. Give a serial, 'virtual', 'desktop' or 'replay:PATH'.")
    wanted = wanted or os.environ.get("ANDROID_SERIAL") or None
    if is_shelf(wanted):
        raise InputError(
            f"'{wanted}' is a shelf of phones, which only train, play and calibrate take, by "
            "--device. Give one device."
        )
    if wanted and (wanted == VIRTUAL or wanted.startswith(REPLAY) or is_desktop(wanted)):
        return Choice(wanted)
    try:
        phones = {phone.serial: phone for phone in list_phones()}
    except NoAdbError as error:
        if wanted:
            raise
        return Choice(VIRTUAL, f"No phone can be seen, so this uses the virtual phone. {error}")
    if wanted is None and not phones:
        return Choice(VIRTUAL, "No phone is attached, so this uses the virtual phone.")
    if wanted is None and len(phones) > 1:
        listed = ", ".join(
            f"{p.serial} ({p.state})" if p.fix else p.serial for p in phones.values()
        )
        raise InputError(
            f"Several phones are attached: {listed}. Give --device SERIAL, or --device all."
        )
    phone = phones.get(wanted or next(iter(phones)))
    if phone is None:
        names = [*phones, VIRTUAL, DESKTOP, "replay:PATH"]
        raise InputError(
            f"No phone '{wanted}' is attached{suggest(str(wanted), names)}. Give "
            f"--device (or ANDROID_SERIAL) one of: {', '.join(names)}."
        )
    if phone.fix:
        raise InputError(f"The phone {phone.serial} cannot be used ({phone.state}). {phone.fix}")
    return Choice(phone.serial)


def can_tilt(device: str) -> bool:
    return device == VIRTUAL or device.startswith(REPLAY) or has_console(device)


def default_game(device: str) -> str:
    if device == VIRTUAL:
        return "practice"
    if device.startswith(REPLAY):
        return recorded_game(replay_path(device)) or FIRST_GAME
    if is_desktop(device):
        with closing(open_windows()) as windows:
            visible = windows.visible()
        return (
            first_game(lambda game: bool(game.window and titled(visible, game.window)))
            or FIRST_GAME
        )
    app = foreground_app(device)
    return (app and first_game(lambda game: game.app == app)) or FIRST_GAME


def foreground_app(serial: str) -> str | None:
    return _phone(serial, 1).foreground_app()


def recorded_game(path: Path) -> str | None:
    """Only by its name: a recording may not send us to a folder elsewhere."""
    if not footage.is_recording(path):
        return None
    name = PureWindowsPath(storage.read_header(path).game).name
    if name not in game_names():
        raise InputError(
            f"{path} is of a game '{name}', unknown here. Give its folder with --game."
        )
    return name


def replay_path(device: str) -> Path:
    if device == REPLAY:
        raise InputError("'replay:' needs a path after it: a recording, a video or a folder.")
    return Path(device.removeprefix(REPLAY)).expanduser()


def open_device(
    name: str,
    rate_hz: float,
    capture: str | None,
    control: str | None,
    virtual: VirtualSettings,
    window: str | None,
) -> Device:
    """`name` comes from `choose_device`. Nothing is started on a phone until it is used."""
    if name == VIRTUAL:
        return VirtualDevice(virtual).device()
    if name.startswith(REPLAY):
        return FrameSequence(replay_path(name), rate_hz).device()
    if is_desktop(name):
        with needs("desktop", "--device desktop"):
            from device_env.backends.desktop.capture import open_desktop

            return open_desktop(name, window)
    device = _phone(name, rate_hz, capture, control)
    busy = f"Another balloma-agent is using {name}. Stop it, or give another --device."
    device.held.enter_context(locked(phone_file(name, ".lock"), busy))
    return device


def _phone(
    serial: str, rate_hz: float, capture: str | None = None, control: str | None = None
) -> Device:
    phone, clock = AdbPhone(serial), RealClock()
    methods = PhoneMethods(phone, clock, rate_hz)
    methods.prefer(capture, control)
    system = AndroidSystem(serial, phone.run, methods.reconnect, methods.renew)
    return Device(serial, clock, methods, methods, system)

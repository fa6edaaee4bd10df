"""Chooses the device from what the user gave, or else from what is attached."""

import os

from device_env.backends.android.adb import NoAdbError, list_phones
from device_env.backends.base import Backend, DeviceSettings
from device_env.backends.registry import FORMS, backend_of, is_shelf
from device_env.common.errors import InputError


def choose_device(settings: DeviceSettings) -> tuple[Backend, str | None]:
    """Also returns a notice, if the virtual phone stands in for lack of a real one.

    A phone that is attached but unusable is an error, never a reason to go virtual.
    """
    if settings.device is not None and not settings.device.strip():
        raise InputError(f"--device is empty. Give a serial, or one of {FORMS}.")
    name, notice = settings.device or os.environ.get("ANDROID_SERIAL"), None
    if not name:
        name, notice = _only_phone()
    if is_shelf(name):
        raise InputError(
            f"'{name}' is a shelf of phones, which only train, play and calibrate take, by "
            "--device. Give one device."
        )
    backend = backend_of(settings, name)
    backend.check()
    return backend, notice


def _only_phone() -> tuple[str, str | None]:
    try:
        phones = list_phones()
    except NoAdbError as error:
        return "virtual", f"No phone can be seen, so this uses the virtual phone. {error}"
    if not phones:
        return "virtual", "No phone is attached, so this uses the virtual phone."
    if len(phones) > 1:
        listed = ", ".join(f"{p.serial} ({p.state})" if p.fix else p.serial for p in phones)
        raise InputError(
            f"Several phones are attached: {listed}. Give --device SERIAL, or --device all."
        )
    return phones[0].serial, None

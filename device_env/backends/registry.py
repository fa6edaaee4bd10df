"""The back ends, by the prefix of --device. Importing this loads none of them."""

import pkgutil
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from device_env.backends.base import Backend, DeviceSettings


class Entry(NamedTuple):
    """`form` is how --device names it. One with a colon in that takes an address."""

    form: str
    target: str

    def load(self) -> "type[Backend]":
        return pkgutil.resolve_name(f"device_env.backends.{self.target}")


BACKENDS = {
    "virtual": Entry("virtual", "virtual.backend:VirtualBackend"),
    "desktop": Entry("desktop[:TITLE]", "desktop.backend:DesktopBackend"),
    "web": Entry("web:ADDRESS", "web.backend:WebBackend"),
    "replay": Entry("replay:PATH", "replay.backend:ReplayBackend"),
}
_ANY_OTHER = Entry("SERIAL", "android.backend:AndroidBackend")
FORMS = ", ".join(f"'{entry.form}'" for entry in BACKENDS.values())
ALL = "all"


def _entry(device: str) -> Entry:
    prefix, colon, _ = device.partition(":")
    entry = BACKENDS.get(prefix, _ANY_OTHER)
    return _ANY_OTHER if colon and ":" not in entry.form else entry


def listed_devices(device: str) -> list[str]:
    """Several devices are kept as one text, with commas. An address may have commas of its own."""
    return [device] if ":" in _entry(device).form else [name.strip() for name in device.split(",")]


def is_shelf(device: str | None) -> bool:
    return device is not None and (device == ALL or len(listed_devices(device)) > 1)


def backend_of(settings: "DeviceSettings", name: str | None = None) -> "Backend":
    """That of the device `name`, or else of the settings' own. Of a shelf, its first device's;
    and of a device that is yet to be chosen, a phone's."""
    name = listed_devices(settings.device or "")[0] if name is None else name
    return _entry(name).load()(name, settings)

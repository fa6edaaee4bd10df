"""Which phones make up a shelf, and on which computers they are."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol, TypeVar

from balloma_agent.common.terminal import Terminal
from device_env.backends import connect
from device_env.backends.android.adb import Listed, identity, is_networked, list_phones
from device_env.backends.desktop.windows import is_desktop
from device_env.backends.replay.device import REPLAY
from device_env.backends.virtual.device import VIRTUAL
from device_env.common.advice import needs
from device_env.common.errors import DeviceError, InputError
from device_env.common.schema import suggest
from device_env.profiles.games import first_game

_OF_ONE_COMPUTER = re.compile(r"emulator-|127\.|localhost:")
T = TypeVar("T")


@dataclass(frozen=True)
class Phone:
    """`node` is Ray's id of its computer, on a cluster. With a `fix`, it cannot be used."""

    name: str
    serial: str
    model: str = ""
    fix: str | None = None
    node: str | None = None
    here: bool = True

    @classmethod
    def of(
        cls, listed: Listed, node: str | None = None, host: str = "", here: bool = True
    ) -> "Phone":
        """A serial that every computer may have gets its computer's address."""
        serial, fix = listed.serial, listed.fix and f"It is {listed.state}. {listed.fix}"
        name = f"{serial}@{host}" if host and _OF_ONE_COMPUTER.match(serial) else serial
        return cls(name, serial, listed.model, fix, node, here)


class Discovery(Protocol):
    def phones(self) -> list[Phone]: ...

    def ask(self, phone: Phone, question: Callable[[str], T]) -> T:
        """Calls `question` with the serial, on the phone's own computer."""


class LocalDiscovery:
    """The `Discovery` of this computer alone."""

    def phones(self) -> list[Phone]:
        return [Phone.of(listed) for listed in list_phones()]

    def ask(self, phone: Phone, question: Callable[[str], T]) -> T:
        return question(phone.serial)


class Shelf:
    """`device` is --device, as the settings keep it. `found` are the phones of the start."""

    def __init__(self, device: str, discovery: Discovery, clustered: bool) -> None:
        self.device, self._discovery, self.clustered = device, discovery, clustered
        self._wanted = connect.listed_devices(device)
        self.real_time = not connect.is_virtual(device)
        self._identities: dict[str, str] = {}  # by name
        self._names: dict[str, str] = {}  # the one that each identity plays under, for good
        self.found = self.phones()

    def phones(self) -> dict[str, Phone]:
        """By name, as they are now."""
        if not self.real_time:
            names = (f"{VIRTUAL}#{number}" for number in range(1, len(self._wanted) + 1))
            return {name: Phone(name, VIRTUAL, VIRTUAL) for name in names}
        phones: dict[str, Phone] = {}
        listed = self._discovery.phones()
        for phone in sorted(listed, key=lambda p: (bool(p.fix), is_networked(p.serial), p.name)):
            if not {connect.ALL, phone.name, phone.serial} & set(self._wanted):
                continue
            if phone.fix or self._names.setdefault(self._identity(phone), phone.name) == phone.name:
                phones.setdefault(phone.name, phone)
        return dict(sorted(phones.items()))

    def _identity(self, phone: Phone) -> str:
        if phone.name not in self._identities:
            found = phone.serial
            with suppress(DeviceError):
                found = self._discovery.ask(phone, identity)
            host = phone.name.removeprefix(phone.serial)
            self._identities[phone.name] = found + host * bool(_OF_ONE_COMPUTER.match(found))
        return self._identities[phone.name]

    def can_tilt(self, phone: Phone) -> bool:
        return not self.real_time or self._discovery.ask(phone, connect.can_tilt)

    @property
    def usable(self) -> list[Phone]:
        return [phone for phone in self.found.values() if not phone.fix]

    def game(self) -> str:
        """That of the first phone to show an app with a profile."""
        if not self.real_time:
            return connect.default_game(VIRTUAL)
        for phone in self.usable:
            with suppress(DeviceError):
                app = self._discovery.ask(phone, connect.foreground_app)
                if app and (name := first_game(lambda profile: profile.app == app)):  # noqa: B023
                    return name
        return connect.FIRST_GAME

    def check(self, strict: bool, terminal: Terminal) -> None:
        """If `strict`, each phone that was named must be ready; if not, any one will do."""
        problems = [f"{p.name} cannot be used. {p.fix}" for p in self.found.values() if p.fix]
        if self.real_time and self._wanted != [connect.ALL]:
            known = _names(self._discovery.phones())
            problems += [
                f"No phone '{name}' is attached{suggest(name, known)}. See 'balloma-agent devices'."
                for name in self._wanted
                if name not in known
            ]
        if not self.usable or (problems and strict and self._wanted != [connect.ALL]):
            nothing = (
                "No phone is attached. Plug some in, or try --device virtual --device virtual."
            )
            raise InputError(" ".join(problems) or nothing)
        for problem in problems:
            terminal.warn(problem)
        for name, one in self._identities.items():
            if (first := self._names[one]) != name:
                terminal.warn(f"{name} is the same phone as {first}, and is left out.")


@contextmanager
def open_shelf(
    device: str | None, cluster: str | None, terminal: Terminal, strict: bool = True
) -> Iterator[Shelf | None]:
    """None for a single device."""
    if cluster is None and not connect.is_shelf(device):
        yield None
        return
    wanted = connect.listed_devices(device := connect.ALL if device is None else device)
    alone = (n for n in wanted if n in ("", VIRTUAL, connect.ALL) or not _is_serial(n))
    if device != connect.ALL and not connect.is_virtual(device):
        for name in alone:
            raise InputError(
                f"'{name}' cannot be one of a shelf. Give --device serials, or 'all' by itself."
            )
    with ExitStack() as stack:
        discovery: Discovery = LocalDiscovery()
        if cluster is not None:
            with needs("ray", "--cluster"):
                from balloma_agent.distributed.cluster import joined

                discovery = stack.enter_context(joined(cluster, terminal))
        shelf = Shelf(device, discovery, cluster is not None)
        shelf.check(strict, terminal)
        yield shelf


def _is_serial(name: str) -> bool:
    return not (name.startswith(REPLAY) or is_desktop(name))


def _names(phones: Iterable[Phone]) -> list[str]:
    return [name for phone in phones for name in (phone.name, phone.serial)]

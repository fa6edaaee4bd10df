"""Which phones make up a shelf."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress

from balloma_agent.common.terminal import Terminal
from balloma_agent.distributed.cluster import joined, started
from balloma_agent.distributed.discovery import OF_ONE_COMPUTER, Discovery, LocalDiscovery, Phone
from device_env.backends.android.adb import identity, is_networked
from device_env.backends.android.input.emulator import has_console
from device_env.backends.android.system import foreground_app
from device_env.backends.base import DeviceSettings
from device_env.backends.registry import ALL, backend_of, is_shelf, listed_devices
from device_env.common.errors import DeviceError, InputError
from device_env.common.schema import suggest
from device_env.profiles.games import Game, game_of_app

_NO_PHONE = "No phone is attached. Plug some in, or try --device virtual --device virtual."


class Shelf:
    """A `GameHost`, named by --device. It is phones, or else copies of one device that is not a
    phone. `found` are those of the start."""

    def __init__(self, settings: DeviceSettings, discovery: Discovery, clustered: bool) -> None:
        self.name, self._discovery, self._clustered = str(settings.device), discovery, clustered
        self._wanted, first = listed_devices(self.name), backend_of(settings)
        self.real_time = first.capabilities.real_time
        self._copied = None if first.capabilities.listed else first
        self._identities: dict[str, str] = {}  # by name
        self._names: dict[str, str] = {}  # the one that each identity plays under, for good
        self.found = self.phones()

    def phones(self) -> dict[str, Phone]:
        """By name, as they are now."""
        if self._copied:
            copies = (Phone(f"{one}#{n}", one, one) for n, one in enumerate(self._wanted, 1))
            return {phone.name: phone for phone in copies}
        phones: dict[str, Phone] = {}
        listed = self._discovery.phones()
        for phone in sorted(listed, key=lambda p: (bool(p.fix), is_networked(p.serial), p.name)):
            if not {ALL, phone.name, phone.serial} & set(self._wanted):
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
            self._identities[phone.name] = found + host * bool(OF_ONE_COMPUTER.match(found))
        return self._identities[phone.name]

    def can_tilt(self) -> bool:
        if self._copied:
            return self._copied.can_tilt()
        return all(self._discovery.ask(phone, has_console) for phone in self.usable)

    def check_game(self, game: Game) -> None:
        if self._copied:
            self._copied.check_game(game)

    @property
    def usable(self) -> list[Phone]:
        return [phone for phone in self.found.values() if not phone.fix]

    def default_game(self) -> str | None:
        """That of the first phone to show an app with a profile."""
        if self._copied:
            return self._copied.default_game()
        for phone in self.usable:
            with suppress(DeviceError):
                if name := game_of_app(self._discovery.ask(phone, foreground_app)):
                    return name
        return None

    def ray(self) -> AbstractContextManager[None]:
        """Starts Ray, unless the shelf is a cluster's."""
        return nullcontext() if self._clustered else started()

    def check(self, strict: bool, terminal: Terminal) -> None:
        """If `strict`, each phone that was named must be ready; if not, any one will do."""
        problems = [f"{p.name} cannot be used. {p.fix}" for p in self.found.values() if p.fix]
        if not self._copied and self._wanted != [ALL]:
            known = [name for p in self._discovery.phones() for name in (p.name, p.serial)]
            problems += [
                f"No phone '{name}' is attached{suggest(name, known)}. See 'balloma-agent devices'."
                for name in self._wanted
                if name not in known
            ]
        if not self.usable or (problems and strict and self._wanted != [ALL]):
            raise InputError(" ".join(problems) or _NO_PHONE)
        for problem in problems:
            terminal.warn(problem)
        for name, one in self._identities.items():
            if (first := self._names[one]) != name:
                terminal.warn(f"{name} is the same phone as {first}, and is left out.")


@contextmanager
def open_shelf(
    given: DeviceSettings, cluster: str | None, terminal: Terminal, strict: bool = True
) -> Iterator[Shelf | None]:
    """None for a single device."""
    if cluster is None and not is_shelf(given.device):
        yield None
        return
    settings = given if given.device is not None else given.model_copy(update={"device": ALL})
    wanted = listed_devices(str(settings.device))
    for name in wanted if wanted != [ALL] else ():
        able = backend_of(settings, name).capabilities
        if name in ("", ALL) or not (able.listed or (able.copyable and len(set(wanted)) == 1)):
            raise InputError(
                f"'{name}' cannot be one of a shelf. Give --device serials, or 'all' by itself."
            )
    with nullcontext(LocalDiscovery()) if cluster is None else joined(cluster, terminal) as found:
        shelf = Shelf(settings, found, cluster is not None)
        shelf.check(strict, terminal)
        yield shelf

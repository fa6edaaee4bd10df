"""Finds phones, and on which computers they are."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self, TypeVar

from device_env.backends.android.adb import Listed, list_phones

OF_ONE_COMPUTER = re.compile(r"emulator-|127\.|localhost:")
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
    def of(cls, listed: Listed, node: str | None = None, host: str = "", here: bool = True) -> Self:
        """A serial that every computer may have gets its computer's address."""
        serial, fix = listed.serial, listed.fix and f"It is {listed.state}. {listed.fix}"
        name = f"{serial}@{host}" if host and OF_ONE_COMPUTER.match(serial) else serial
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

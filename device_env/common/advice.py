"""Commands for the user to paste, such as the one that installs an optional package."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from device_env.common.errors import InputError


def command(*words: object, program: str = "balloma-agent") -> str:
    """Quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([program, *map(str, words)])


def how_to_install(extra: str) -> str:
    """Into this very Python, whose environment may not be the shell's."""
    pip = command("-m", "pip", "install", program=sys.executable)
    return f'In the clone, run: {pip} ".[{extra}]"'


@contextmanager
def needs(extra: str, what: str) -> Iterator[None]:
    """Around the imports of an extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{what} needs the package {error.name}. {how_to_install(extra)}"
        ) from error

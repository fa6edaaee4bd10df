"""Keeps two programs off one thing. The system frees a lock however its holder ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from device_env.common.errors import InputError


@contextmanager
def locked(path: Path, busy: str) -> Iterator[None]:
    """Raises an `InputError` that says `busy` if another has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(path, blocking=False, thread_local=False).acquire()
    except filelock.Timeout as error:
        raise InputError(busy) from error
    with held:
        yield

"""Optional packages."""

from collections.abc import Iterator
from contextlib import contextmanager

from device_env.errors import InputError


@contextmanager
def needs(extra: str, what: str) -> Iterator[None]:
    """Around the imports of an extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f'{what} needs the package {error.name}. In the clone, run: pip install ".[{extra}]"'
        ) from error

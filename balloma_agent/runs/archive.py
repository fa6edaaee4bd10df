"""Files of tensors, arrays and plain values. Reading one never runs code, and checks every byte."""

import io
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from device_env.common import files
from device_env.common.errors import InputError

CHECKPOINT_VERSION = 1
_ARRAY = "numpy array"


class Damaged(InputError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is damaged, or does not fit this network. Restore it, or move it away to use "
            "the run's other checkpoints."
        )


def packed(content: dict[str, Any]) -> bytes:
    import torch

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return {_ARRAY: torch.from_numpy(np.require(value, requirements=["C", "W", "O"]))}
        return value.item() if isinstance(value, np.generic) else _within(value, plain)

    buffer = io.BytesIO()
    torch.save({"version": CHECKPOINT_VERSION} | plain(content), buffer)
    return buffer.getvalue()


def read(path: Path) -> dict[str, Any]:
    import torch

    def restored(value: Any) -> Any:
        is_array = isinstance(value, dict) and _ARRAY in value
        return value[_ARRAY].numpy() if is_array else _within(value, restored)

    try:
        with zipfile.ZipFile(path) as archive:  # torch ignores the checksums that it writes
            # Ours are not compressed, so one that would swell is not ours.
            swells = sum(m.file_size for m in archive.infolist()) > path.stat().st_size
            if swells or archive.testzip():
                raise Damaged(path)
        with warnings.catch_warnings(action="ignore"):
            saved = torch.load(path, map_location="cpu", weights_only=True)
        files.check_version(saved["version"], CHECKPOINT_VERSION, path)
        return restored(saved)
    except InputError:
        raise
    except Exception as error:  # torch raises a dozen kinds for a file that is not its own
        raise Damaged(path) from error


def _within(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: change(item) for key, item in value.items()}
    return type(value)(map(change, value)) if type(value) in (list, tuple) else value

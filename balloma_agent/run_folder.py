"""A run folder: its settings, the profile that it used, and its checkpoints."""

import io
import itertools
import time
import warnings
from pathlib import Path
from typing import Any

from agents.core import Agent, Weights
from balloma_agent.settings import SETTINGS_VERSION, RunSettings
from device_env import files
from device_env.errors import InputError
from device_env.games import PROFILE_FILE, PROFILE_VERSION
from device_env.profile import Profile

CHECKPOINT_VERSION = 1
_SETTINGS_FILE = "settings.yaml"


def free_folder(wanted: Path | None, parent: str, name: str) -> Path:
    """`wanted` if nothing is in it, or else a new name under `parent`. Creates nothing."""
    if wanted is None:
        stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
        names = itertools.chain([stem], (f"{stem}-{n}" for n in itertools.count(2)))
        return next(path for n in names if not (path := Path(parent, n)).exists())
    blocker = next(path for path in (wanted, *wanted.resolve().parents) if path.exists())
    if not blocker.is_dir():
        raise InputError(f"{blocker} is a file. Give --out a new or empty folder.")
    if wanted.is_dir() and any(wanted.iterdir()):
        holds = "holds another run" if (wanted / _SETTINGS_FILE).exists() else "is not empty"
        raise InputError(
            f"{wanted} {holds}, and is left as it is. Give --out a new or empty folder."
        )
    return wanted


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def write_settings(self, settings: RunSettings, profile: Profile) -> None:
        for name, version, model in (
            (_SETTINGS_FILE, SETTINGS_VERSION, settings),
            (PROFILE_FILE, PROFILE_VERSION, profile),
        ):
            files.write_versioned(self.path / name, version, model.model_dump(mode="json"))

    def settings(self) -> RunSettings:
        path = self.path / _SETTINGS_FILE
        if not path.is_file():
            raise InputError(
                f"{self.path} is not a run folder: it has no {_SETTINGS_FILE}. Give the folder "
                "that 'train' named, under runs/ by default."
            )
        return files.validate(RunSettings, files.read_versioned(path, SETTINGS_VERSION), path)

    def profile(self) -> Profile:
        path = self.path / PROFILE_FILE
        return files.validate(Profile, files.read_versioned(path, PROFILE_VERSION), path)

    def save(
        self, name: str, steps: int, weights: Weights, state: dict[str, Any] | None = None
    ) -> None:
        """`state` is all that learning needs, beyond the `weights` that acting does."""
        import torch

        buffer = io.BytesIO()
        saved = {"version": CHECKPOINT_VERSION, "steps": steps, "weights": weights, "state": state}
        torch.save(saved, buffer)
        files.write_atomically(self._checkpoint(name), buffer.getvalue())

    def load_weights(self, agent: Agent, latest: bool = False) -> tuple[Path, int]:
        """Loads the best checkpoint, or the latest of a run too short to have one."""
        import torch

        names = ("latest",) if latest else ("best", "latest")
        path = next((p for p in map(self._checkpoint, names) if p.is_file()), None)
        if path is None:
            raise InputError(f"{self.path} has no checkpoint yet. Let it train for a minute.")
        damaged = InputError(
            f"{path} is damaged, or does not fit this network. Restore it, or move it away "
            "to use the run's other checkpoint."
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
            files.check_version(saved["version"], CHECKPOINT_VERSION, path)
            agent.start_from(saved["weights"])
            return path, int(saved["steps"])
        except InputError:
            raise
        except Exception as error:  # torch raises a dozen kinds for a file that is not its own
            raise damaged from error

    def _checkpoint(self, name: str) -> Path:
        return self.path / "checkpoints" / f"{name}.pt"

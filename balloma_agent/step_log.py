"""steps.csv: a row for every step, beginning with the original program's columns."""

import csv
import json
from pathlib import Path

import numpy as np

from balloma_agent.loop import Step
from device_env.profile import FAIL, SUCCESS, Profile
from device_env.recording import GESTURE_COLUMNS

STEPS_FILE = "steps.csv"
_ORIGINAL = (
    "episode",
    "step",
    "reward",
    "loss",
    "done",
    "timestamp",
    "vector_size",
    "angle",
    "speed",
)
_OURS = (
    "device",
    "outcome",
    "screen",
    "elapsed_s",
    "score",
    "action",
    "late_ms",
    "frame_age_ms",
    "misreads",
    "evaluation",
)


class StepLog:
    """Each row is in the file by the time that `add` returns."""

    def __init__(self, folder: Path, device: str, profile: Profile) -> None:
        terms = (*profile.reward.numbers, "elapsed", SUCCESS, FAIL)
        columns = [
            *dict.fromkeys((*_ORIGINAL, *_OURS, *GESTURE_COLUMNS)),
            *(f"read_{name}" for name in profile.value_names),
            *(f"reward_{name}" for name in terms),
        ]
        # A spreadsheet would take a serial that starts like a formula for one.
        self._device = f"'{device}" if device.startswith(tuple("=+-@\t\r")) else device
        folder.mkdir(parents=True, exist_ok=True)
        self._file = (folder / STEPS_FILE).open("x", newline="", encoding="utf-8", errors="replace")
        self._rows = csv.DictWriter(self._file, columns)
        self._rows.writeheader()

    def add(self, step: Step, evaluation: bool = False) -> None:
        info = step.info
        action = None if info["action"] is None else np.asarray(info["action"]).tolist()
        self._rows.writerow(
            {
                "episode": step.episode,
                "step": step.index,
                "reward": round(step.reward, 8),
                "loss": None if step.loss is None else f"{step.loss:.6g}",
                "done": step.terminated,
                "timestamp": f"{step.unix_s:.3f}",
                "device": self._device,
                "outcome": info["outcome"],
                "screen": info["screen"],
                "elapsed_s": round(info["elapsed_s"], 3),
                "score": round(info["score"], 6),
                "action": None if action is None else json.dumps(np.round(action, 4).tolist()),
                "evaluation": evaluation,
                "misreads": info["misreads"],
                **info["gesture"],
                **info["timing"],
                **{f"read_{name}": value for name, value in info["values"].items()},
                **{f"reward_{name}": round(value, 8) for name, value in info["terms"].items()},
            }
        )
        self._file.flush()

    def close(self) -> None:
        self._file.close()

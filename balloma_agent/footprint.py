"""The memory that a run will need, and keeping its folder under a cap."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agents.core import Agent
from balloma_agent.terminal import Terminal

_PROGRAM_GB = 0.9  # torch, the networks, and the frames of a 1440x2960 screen; see docs/figures.md
_WORKER_GB = 0.35


def announce_memory(agent: Agent, workers: int, terminal: Terminal) -> None:
    replay = agent.replay
    stored_gb = replay.capacity * replay.bytes_per_step / 1e9 if replay is not None else 0
    needed_gb = _PROGRAM_GB + stored_gb + _WORKER_GB * workers * (workers > 1)
    terminal.say(f"It needs up to {needed_gb:.1f} GB of memory.")
    with suppress(AttributeError, ValueError, OSError):  # Windows does not say
        if needed_gb > (has_gb := os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9):
            terminal.warn(f"This computer has {has_gb:.1f} GB. Lower learner.replay_size.")


def trim(folder: Path, most_gb: float, spare: Iterable[Path]) -> bool:
    """Deletes files of `spare`, in order, until the folder fits. Returns whether it does."""
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            size += path.stat().st_size * path.is_file()
    for path in spare:
        if size > most_gb * 1e9:
            size -= path.stat().st_size
            path.unlink()
    return size <= most_gb * 1e9

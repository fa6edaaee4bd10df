"""What a run asks of the computer: memory, room on the disk, and staying awake."""

import logging
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from agents.core import Agent
from balloma_agent.common.terminal import Terminal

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


def awake_computer() -> AbstractContextManager[object]:
    """Where the system offers no way to ask, it does nothing."""
    import wakepy

    logging.getLogger("wakepy").disabled = True
    return wakepy.keep.running(on_fail="pass")


def trim(folder: Path, most_gb: float, spare: Sequence[Path]) -> bool:
    """Deletes files of `spare`, in order, until the folder fits. If it never would, none."""
    size = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            size += path.stat().st_size * path.is_file()
    if size - sum(path.stat().st_size for path in spare) > most_gb * 1e9:
        return False
    for path in spare:
        if size > most_gb * 1e9:
            size -= path.stat().st_size
            path.unlink()
    return size <= most_gb * 1e9

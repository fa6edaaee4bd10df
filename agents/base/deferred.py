"""The parts of an update that a second thread can run: the target network's pass, beside the
online one's, and backpropagation, while the game takes its step.

Those are a few long calls that release Python's lock. Sampling and the loss are many short calls,
which would only take turns with the game for that lock.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import torch


class DeferredWork:
    """Jobs that change the weights. Whatever reads the weights calls `wait` first, so the
    results are exactly those of one thread."""

    def __init__(self) -> None:
        self._jobs: list[Callable[[], None]] = []
        self._thread: ThreadPoolExecutor | None = None
        self._started: Future[None] | None = None
        # Kept until they are waited for: freeing their tensors takes Python's lock many times.
        self._started_jobs: list[Callable[[], None]] = []

    @contextmanager
    def in_thread(self) -> Iterator[None]:
        flushes_denormals = bool(torch.tensor(1e-30) * 1e-10 == 0)  # torch has no getter for it
        settings = torch.get_num_threads(), flushes_denormals
        with ThreadPoolExecutor(1, "backward", _set_up_thread, settings) as thread:
            self._thread = thread
            try:
                yield
            finally:
                self._thread = None
                self.finish()

    def meanwhile(self, job: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
        """Begins a job that changes nothing. Calling what it returns gives the job's result."""
        return self._thread.submit(job).result if self._thread else job

    def add(self, job: Callable[[], None]) -> None:
        self._jobs.append(job)

    def start(self) -> None:
        """Without a thread, it runs the jobs at once."""
        if self._jobs and self._thread:
            self._started_jobs, self._jobs = self._jobs, []
            self._started = self._thread.submit(_run, self._started_jobs)
        elif self._jobs:
            self.finish()

    def wait(self) -> None:
        """For the jobs that were started. It raises any error of theirs."""
        if started := self._started:
            started.exception()  # if this is interrupted, the next call must still wait
            self._started, self._started_jobs = None, []
            started.result()

    def finish(self) -> None:
        """Waits, and then runs in this thread the jobs that were not started."""
        self.wait()
        jobs, self._jobs = self._jobs, []
        _run(jobs)


def _set_up_thread(threads: int, flush_denormals: bool) -> None:
    """Each thread has its own of these settings, and both affect results."""
    torch.set_num_threads(threads)
    torch.set_flush_denormal(flush_denormals)


def _run(jobs: list[Callable[[], None]]) -> None:
    for job in jobs:
        job()

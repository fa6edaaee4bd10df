"""Keeps a dock beside each phone of a shelf, as phones and nodes come and go."""

import math
import pickle
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from balloma_agent.common.terminal import Terminal
from balloma_agent.distributed import cluster
from balloma_agent.distributed.ray_actor import LEAVING_S, Dock, End, Job
from balloma_agent.distributed.shelf import Phone, Shelf
from balloma_agent.distributed.worker import Orders, Parcel
from device_env.common.errors import BallomaError, DeviceError
from device_env.recovery.events import Event

LEFT = "left"
_SURVEY_EVERY_S, _FIRST_PAUSE_S, _LONGEST_PAUSE_S = 2, 5, 120


@dataclass
class _Berth:
    """A phone's place in the run, which it keeps while it is away."""

    phone: Phone
    source: int
    dock: Any = None
    briefing: object = None  # the last that its dock was sent
    playing: bool = False
    due_s: float = 0
    pause_s: float = _FIRST_PAUSE_S


class Docks:
    """A `Post`. `job_for` is given a phone and its source.

    Without `once`, a phone whose job ends is tried again, and new phones are taken in, until none
    has played for `patience_s`. No job begins before the first `collect`, so that no phone streams
    while the learner studies recordings. With `once`, only those phones get a job, and the post is
    `over` when each has its entry in `ends`.
    """

    def __init__(
        self,
        shelf: Shelf,
        job_for: Callable[[Phone, int], Job],
        terminal: Terminal,
        once: Iterable[Phone] | None = None,
        patience_s: float = math.inf,
    ) -> None:
        self._shelf, self._job_for, self._terminal = shelf, job_for, terminal
        self._phones = shelf.found if once is None else {phone.name: phone for phone in once}
        self._once, self._patience_s = once is not None, patience_s
        self._played_s: float | None = None
        self._unstarted: list[tuple[_Berth, End]] = []
        self._berths: list[_Berth] = []
        self._inbox: queue.SimpleQueue[tuple[_Berth, Any, Any]] = queue.SimpleQueue()
        self._shared: tuple[object, Any] = None, None  # a briefing, and Ray's copy of it
        self._warned: set[str] = set()
        self._closing, self._news = threading.Event(), True
        self.ends: dict[str, End] = {}
        self._surveyor = threading.Thread(target=self._keep_looking, name="survey", daemon=True)
        self._pulse = cluster.Pulse(self._closing)
        if self._once:
            self._muster()

    @property
    def over(self) -> bool:
        return self._once and len(self.ends) == len(self._berths)

    def collect(self, timeout_s: float) -> Iterator[tuple[int, Parcel]]:
        self._give_up_if_due()
        self._muster()
        if not (self._once or self._surveyor.ident):
            self._surveyor.start()
        while self._unstarted:
            berth, end = self._unstarted.pop()
            yield berth.source, self._ended(berth, end)
        come = []
        with suppress(queue.Empty):
            come.append(self._inbox.get(timeout=timeout_s))
        come += [self._inbox.get() for _ in range(self._inbox.qsize())]
        for berth, dock, future in come:
            if dock is berth.dock:
                yield berth.source, self._opened(berth, future)

    def answer(self, source: int, orders: Orders) -> None:
        """A briefing goes to each node once, and to a dock only if that lacks it."""
        import ray

        if (berth := self._berths[source]).dock is None:
            return
        if orders.briefing is not self._shared[0]:
            self._shared = orders.briefing, ray.put(pickle.dumps(orders.briefing))
        briefing = None if berth.briefing is orders.briefing else self._shared[1]
        berth.briefing, rest = orders.briefing, pickle.dumps(replace(orders, briefing=None))
        self._await(berth, berth.dock.answer.remote(rest, briefing))

    def device(self, source: int) -> str:
        return self._berths[source].phone.name

    def close(self) -> None:
        import ray

        self._closing.set()
        docks = [berth.dock for berth in self._berths if berth.dock]
        leaving = [dock.dismiss.remote() for dock in docks]
        ray.wait(leaving, num_returns=len(leaving), timeout=LEAVING_S)
        for dock in docks:
            ray.kill(dock)
        if self._surveyor.is_alive():
            self._surveyor.join(LEAVING_S)

    def _give_up_if_due(self) -> None:
        if self._pulse.lost:
            self._terminal.warn(lost := "Ray's head no longer answers.")  # it may end us any time
            raise BallomaError(f"{lost} Run the command again; train goes on with --resume.")
        idle_s = time.monotonic() - (self._played_s or math.inf)
        if idle_s > self._patience_s and not any(berth.playing for berth in self._berths):
            raise DeviceError(
                f"No phone has played for {idle_s:,.0f} s. See to them, and go on with --resume."
            )

    def _keep_looking(self) -> None:
        while not self._closing.wait(_SURVEY_EVERY_S):
            with suppress(Exception):  # such as an adb server or a node that is restarting
                self._phones = self._shelf.phones()
            self._news = True

    def _muster(self) -> None:
        if not self._news:
            return
        self._news, berths = False, {berth.phone.name: berth for berth in self._berths}
        phones = self._phones
        for name, known in berths.items():
            if name not in phones or phones[name].fix:  # it is tried as soon as it is back
                known.due_s, known.pause_s = 0, _FIRST_PAUSE_S
        for name, phone in phones.items():
            if phone.fix:
                if name not in berths and name not in self._shelf.found:
                    self._warn(f"{name} cannot be used. {phone.fix}")
                continue
            if (berth := berths.get(name)) is None:
                self._berths.append(berth := _Berth(phone, len(self._berths)))
            if berth.dock and berth.phone.node != phone.node:  # it is on another computer now
                berth.dock.dismiss.remote()
                berth.dock = None
            if berth.dock is None and time.monotonic() >= berth.due_s:
                self._start(berth, phone)

    def _start(self, berth: _Berth, phone: Phone) -> None:
        berth.phone, berth.briefing, berth.playing = phone, None, False
        self.ends.pop(phone.name, None)
        try:
            job = pickle.dumps(self._job_for(phone, berth.source))
        except BallomaError as error:  # such as a fit that cannot be read
            berth.due_s = math.inf
            self._unstarted.append((berth, End(error=error)))
            return
        berth.dock = cluster.actor_on(phone.node, Dock)
        self._await(berth, berth.dock.begin.remote(job))

    def _await(self, berth: _Berth, reply: Any) -> None:
        dock = berth.dock
        reply.future().add_done_callback(lambda future: self._inbox.put((berth, dock, future)))

    def _opened(self, berth: _Berth, future: Any) -> Parcel:
        import ray

        name = berth.phone.name
        try:
            message, warnings = pickle.loads(future.result())
        except ray.exceptions.RayError:
            gone = "Its player has died, or its computer has left the cluster."
            message, warnings = End(error=DeviceError(gone)), []
        for warning in warnings:
            self._warn(warning if name in warning else f"{name}: {warning}")
        if isinstance(message, End):
            return self._ended(berth, message)
        if message.steps:
            if not (berth.playing or self._once):
                self._terminal.say(f"{name} is playing.")
            berth.playing, berth.pause_s, self._played_s = True, _FIRST_PAUSE_S, time.monotonic()
        return message

    def _ended(self, berth: _Berth, end: End) -> Parcel:
        import ray

        if berth.dock:
            ray.kill(berth.dock)
        berth.dock, berth.playing, self.ends[berth.phone.name] = None, False, end
        berth.due_s = time.monotonic() + berth.pause_s
        berth.pause_s = min(2 * berth.pause_s, _LONGEST_PAUSE_S)
        if end.error is None:
            return Parcel()
        if not (self._once or self._played_s) and len(self.ends) == len(self._berths):
            raise end.error
        return Parcel(events=[Event(LEFT, str(end.error), time.time())])

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._terminal.warn(text)


@contextmanager
def open_docks(
    shelf: Shelf,
    job_for: Callable[[Phone, int], Job],
    terminal: Terminal,
    once: Iterable[Phone] | None = None,
    patience_s: float = math.inf,
) -> Iterator[Docks]:
    """Starts Ray, unless the shelf is a cluster's."""
    with ExitStack() as stack:
        if not shelf.clustered:
            stack.enter_context(cluster.started())
        docks = Docks(shelf, job_for, terminal, once, patience_s)
        stack.callback(docks.close)
        yield docks

"""One adb stream, as the phone's programs see it."""

import threading
from collections.abc import Callable

_ACK_TIMEOUT_S = 60

Write = Callable[[bytes], None]


class Pipe:
    """`send` and `hang_up` put a packet on the wire. Reading or writing a closed pipe raises."""

    def __init__(self, send: Write, hang_up: Callable[[], None], limit: int) -> None:
        self._send, self._hang_up, self._limit = send, hang_up, limit
        self.closed = threading.Event()
        self._acknowledged = threading.Semaphore(0)
        self._writing = threading.Lock()
        self._arrived = threading.Condition()
        self._unread = bytearray()

    def write(self, data: bytes) -> None:
        with self._writing:
            for at in range(0, len(data), self._limit):
                if self.closed.is_set():
                    raise BrokenPipeError
                self._send(data[at : at + self._limit])
                if not self._acknowledged.acquire(timeout=_ACK_TIMEOUT_S):
                    raise BrokenPipeError

    def read(self, count: int) -> bytes:
        with self._arrived:
            self._arrived.wait_for(lambda: len(self._unread) >= count or self.closed.is_set())
            if len(self._unread) < count:
                raise BrokenPipeError
            data = bytes(self._unread[:count])
            del self._unread[:count]
            return data

    def close(self) -> None:
        if not self.closed.is_set():
            self.on_closed()
            self._hang_up()

    def on_acknowledged(self) -> None:
        self._acknowledged.release()

    def on_data(self, data: bytes) -> None:
        with self._arrived:
            self._unread += data
            self._arrived.notify_all()

    def on_closed(self) -> None:
        with self._arrived:
            self.closed.set()
            self._arrived.notify_all()
        self._acknowledged.release()

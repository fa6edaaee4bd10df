"""Capture by Android's `screenrecord`: a video stream with nothing to install."""

from collections.abc import Iterator

import numpy as np

from device_env.backends.android.capture.h264 import Decoder
from device_env.backends.android.capture.limits import BIT_RATE, LONG_SIDE_PX
from device_env.backends.android.capture.screencap import lit_display
from device_env.backends.android.capture.stream import Connection, Picture, Stream
from device_env.backends.android.status import query_display
from device_env.common.errors import DeviceError
from device_env.common.frame import Frame
from device_env.common.geometry import Size

_PAUSE_S = 0.08  # longer than the gaps inside a frame, even over Wi-Fi


class Screenrecord(Stream):
    name = "screenrecord"
    lifetime_s: float = 170  # it stops by itself at 180

    def pictures(self, link: Connection) -> Iterator[tuple[Picture, float]]:
        width, height = video_size(link.display.turned_size())
        command = f"screenrecord --output-format=h264 --size {width}x{height} --bit-rate {BIT_RATE}"
        if display_id := lit_display(self.phone):
            command += f" --display-id {display_id}"
        video = link.own(self.phone.open(f"exec:{command} - 2>/dev/null"))
        video.settimeout(_PAUSE_S)
        decoder, arrived_s = Decoder(), None
        while True:
            try:
                data = video.recv(1 << 20)
            except TimeoutError:
                if arrived_s is not None:
                    yield from ((picture, arrived_s) for picture in decoder.release())
                continue
            if arrived_s is None and not data.startswith(b"\0"):
                raise DeviceError("it did not start")
            if not data:
                return  # what the decoder still holds may be half a frame
            arrived_s = self.clock.now()
            yield from ((picture, arrived_s) for picture in decoder.feed(data))

    def grab(self, due_s: float | None = None) -> Frame:
        # When the phone turns, the video keeps its size and the picture shrinks inside it. That
        # picture can still be read, but touches worked out from it would land elsewhere.
        frame = super().grab(due_s)
        if _shrunk(frame.image):
            link, display = self.current().link, query_display(self.phone)
            if display.rotation is None:
                raise DeviceError(f"screenrecord cannot tell how {self.phone.serial} is turned.")
            if display.turned_size() != link.display.turned_size():
                self.drop(link)
            return super().grab()
        return frame

    def needs_renewal(self, link: Connection) -> bool:
        old = self.clock.now() - link.opened_s > self.lifetime_s
        return old or query_display(self.phone).turned_size() != link.display.turned_size()


def _shrunk(image: np.ndarray) -> bool:
    """Whether all that is lit lies in a square at the middle."""
    height, width = image.shape[:2]
    lines = (image if height > width else image.swapaxes(0, 1))[::8, ::8]
    end = (len(lines) - lines.shape[1]) // 2
    return end > 0 and max(lines[:end].max(), lines[-end:].max()) < 12 <= lines.max()


def video_size(screen: Size) -> Size:
    """Encoders like multiples of 16; of those, the size nearest to the screen's shape."""
    long, short = max(screen), min(screen)
    sides = range(LONG_SIDE_PX - 32, LONG_SIDE_PX + 129, 16)
    sizes = [(side, max(16, round(side * short / long / 16) * 16)) for side in sides]
    best = min(sizes, key=lambda size: round(abs(size[0] / size[1] - long / short), 2))
    return best if screen[0] >= screen[1] else (best[1], best[0])

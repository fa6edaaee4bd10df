"""Capture by Android's `screencap`: slow, but on every phone."""

import contextlib
import re
import struct

import cv2
import numpy as np

from device_env.backends.android.adb import AdbPhone
from device_env.backends.android.status import query_display
from device_env.common.clock import Clock
from device_env.common.display import Display
from device_env.common.errors import DeviceError
from device_env.common.frame import Frame
from device_env.common.geometry import Size, size_of
from device_env.common.pictures import decode_picture, from_display_p3

_TIMEOUT_S = 20
_REQUERY_S = 5
_PNG_MAGIC = b"\x89PNG\r\n\x1a\n"
_PNG_END = b"IEND\xaeB`\x82"
_DISPLAY_P3 = struct.pack("<I", 2)  # the colour space, in a header of 16 bytes
# Android's pixel format: bytes per pixel, and the conversion to BGR.
_FORMATS = {
    1: (4, cv2.COLOR_RGBA2BGR),
    2: (4, cv2.COLOR_RGBA2BGR),
    3: (3, cv2.COLOR_RGB2BGR),
    4: (2, cv2.COLOR_BGR5652BGR),
    5: (4, cv2.COLOR_BGRA2BGR),
}


class Screencap:
    """Raw frames cost the cable more, and PNG frames the phone; which is faster depends on both."""

    def __init__(self, phone: AdbPhone, clock: Clock, png: bool) -> None:
        self._phone, self._clock, self._png = phone, clock, png
        self._display: Display | None = None
        self._size: Size | None = None
        self._display_id: str | None = None
        self._queried_s = 0.0

    def grab(self, due_s: float | None = None) -> Frame:
        self._clock.wait_until(due_s or 0)
        asked_s = self._clock.now()
        image = self._capture()
        # A phone that captures its panel unrotated turns without the picture changing size.
        stale = image.shape[0] > image.shape[1] and asked_s - self._queried_s > _REQUERY_S
        if self._display is None or size_of(image) != self._size or stale:
            self._display = query_display(self._phone)
            self._size, self._queried_s = size_of(image), asked_s
        image = self._display.upright(image)
        return Frame(image, asked_s, self._display.touch_size(size_of(image)))

    def _capture(self) -> np.ndarray:
        if self._display is None:
            self._display_id = lit_display(self._phone)
        image = _screencap(self._phone, self._png, self._display_id)
        if self._display_id and not image.any():  # it has been folded, or unfolded
            self._display_id = lit_display(self._phone)
            image = _screencap(self._phone, self._png, self._display_id)
        return image

    def close(self) -> None:
        """Nothing stays open between frames."""


def lit_display(phone: AdbPhone) -> str | None:
    """The id of the display in use on a phone with several, whose first may be dark; else None."""
    listing = phone.run(["dumpsys", "SurfaceFlinger", "--display-id"]).text
    ids = re.findall(r"^Display ([0-9]+) \(HWC", listing, re.MULTILINE)
    if len(ids) < 2:
        return None
    lit: dict[str, int] = {}
    for display_id in ids:
        with contextlib.suppress(DeviceError):  # a display that is off may give nothing
            lit[display_id] = int(np.count_nonzero(_screencap(phone, False, display_id)))
    return max(lit, key=lambda display_id: lit[display_id], default=None)


def _screencap(phone: AdbPhone, png: bool, display_id: str | None) -> np.ndarray:
    command = "screencap" + " -p" * png + (f" -d {display_id}" if display_id else "")
    data = phone.output(command, _TIMEOUT_S)
    image = decode_png(data) if png else decode_raw(data)
    if image is None:
        raise DeviceError(
            f"{phone.serial} sent {len(data):,} bytes that are not a whole screenshot. "
            "Unlock it, leave any app that forbids screenshots, and check the cable."
        )
    return image


def decode_png(data: bytes) -> np.ndarray | None:
    start = data.find(_PNG_MAGIC)
    if start < 0 or _PNG_END not in data[-4096:]:
        return None
    return decode_picture(data[start:])


def decode_raw(data: bytes) -> np.ndarray | None:
    """The header is 12 bytes or 16, by Android's version; warnings may come before it."""
    start = 0
    while len(data) >= start + 12:
        width, height, pixel_format = struct.unpack_from("<III", data, start)
        if pixel_format in _FORMATS and width and height:
            depth, conversion = _FORMATS[pixel_format]
            offset = len(data) - width * height * depth
            if offset - start in (12, 16):
                pixels = np.frombuffer(data, np.uint8, offset=offset)
                image = cv2.cvtColor(pixels.reshape(height, width, depth), conversion)
                return from_display_p3(image) if data[start + 12 : offset] == _DISPLAY_P3 else image
        start = data.find(b"\n", start, 4096) + 1
        if not start:
            break
    return None

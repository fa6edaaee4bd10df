"""Capture by minicap, which the original program used. The user installs it on the phone."""

import struct
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

from device_env.capture.resident import Resident
from device_env.capture.stream import LONG_SIDE_PX, Link, Picture, Stream, read_exactly
from device_env.errors import DeviceError
from device_env.status import query_display

_FOLDER = "/data/local/tmp"
_LARGEST_FRAME = 32 << 20


class Minicap(Stream):
    name = "minicap"

    def pictures(self, link: Link) -> Iterator[tuple[Picture, float]]:
        try:
            frames = link.own(self.phone.open("localabstract:minicap"))  # the user's own, running
        except DeviceError:
            width, height = link.display.override or link.display.physical
            zoom = min(1, LONG_SIDE_PX / max(width, height))
            sizes = f"{width}x{height}@{round(width * zoom)}x{round(height * zoom)}"
            projection = f"{sizes}/{90 * (link.display.rotation or 0)}"
            command = f"LD_LIBRARY_PATH={_FOLDER} {_FOLDER}/minicap -P {projection}"
            frames = Resident(self.phone, link, command).connect("minicap")
        version, banner_length = read_exactly(frames, 2)
        if version != 1 or banner_length < 24:
            raise DeviceError(f"its protocol is version {version}, and only 1 is known")
        rotation = read_exactly(frames, banner_length - 2)[20]
        if link.display.rotation not in (None, rotation):
            raise DeviceError("it is running for another rotation than the phone's; stop it")
        while True:
            (length,) = struct.unpack("<I", read_exactly(frames, 4))
            if not 0 < length <= _LARGEST_FRAME:
                raise DeviceError(f"it announced a frame of {length:,} bytes")
            yield partial(_decode, read_exactly(frames, length)), self.clock.now()

    def worn_out(self, link: Link) -> bool:
        """It serves one client at one rotation, so a turned phone needs it stopped first."""
        if query_display(self.phone) != link.display:
            self.drop(link)
        return False


def _decode(jpeg: bytes) -> np.ndarray:
    image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise DeviceError("minicap sent a frame that is not a JPEG.")
    return image

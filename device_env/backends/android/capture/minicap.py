"""Capture by minicap, which the original program used. The user installs it on the phone."""

import socket
import struct
from collections.abc import Iterator
from functools import partial

import numpy as np

from device_env.backends.android.capture.limits import LARGEST_PACKET, LONG_SIDE_PX
from device_env.backends.android.capture.remote_process import RemoteProcess
from device_env.backends.android.capture.stream import Connection, Picture, Stream, read_exactly
from device_env.backends.android.status import query_display
from device_env.common.errors import DeviceError
from device_env.common.pictures import decode_picture

_FOLDER = "/data/local/tmp"


class Minicap(Stream):
    name = "minicap"

    def pictures(self, link: Connection) -> Iterator[tuple[Picture, float]]:
        try:
            frames = link.own(self.phone.open("localabstract:minicap"))  # the user's own, running
        except DeviceError:
            width, height = link.display.override or link.display.physical
            zoom = min(1, LONG_SIDE_PX / max(width, height))
            sizes = f"{width}x{height}@{round(width * zoom)}x{round(height * zoom)}"
            projection = f"{sizes}/{90 * (link.display.rotation or 0)}"
            command = f"LD_LIBRARY_PATH={_FOLDER} {_FOLDER}/minicap -P {projection}"
            frames = RemoteProcess(self.phone, link, command).connect("minicap")
        for jpeg in jpegs(frames, link.display.rotation):
            yield partial(decoded, jpeg), self.clock.now()

    def needs_renewal(self, link: Connection) -> bool:
        """It serves one client at one rotation, so a turned phone needs it stopped first."""
        if query_display(self.phone) != link.display:
            self.drop(link)
        return False


def jpegs(frames: socket.socket, rotation: int | None) -> Iterator[bytes]:
    version, banner_length = read_exactly(frames, 2)
    if version != 1 or banner_length < 24:
        raise DeviceError(f"its protocol is version {version}, and only 1 is known")
    if rotation not in (None, read_exactly(frames, banner_length - 2)[20]):
        raise DeviceError("it is running for another rotation than the phone's; stop it")
    while True:
        (length,) = struct.unpack("<I", read_exactly(frames, 4))
        if not 0 < length <= LARGEST_PACKET:
            raise DeviceError(f"it announced a frame of {length:,} bytes")
        yield read_exactly(frames, length)


def decoded(jpeg: bytes) -> np.ndarray:
    image = decode_picture(jpeg)
    if image is None:
        raise DeviceError("minicap sent a frame that is not a JPEG.")
    return image

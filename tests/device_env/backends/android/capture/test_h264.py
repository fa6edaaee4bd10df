import contextlib
import random
import socket

import av
import numpy as np
import pytest

from device_env.backends.android.capture.h264 import Decoder
from device_env.backends.android.capture.scrcpy import packets
from device_env.common.errors import DeviceError

SIZE = "00000280 00000128"
SESSION = f"80000000 {SIZE}"
PLAIN = "0000000000000002 00000001 bb"


@pytest.fixture
def recorded(real):
    """A real phone's video: each frame as raw Annex B bytes."""
    with av.open(str(real / "android/screenrecord_android12.mp4")) as video:
        stream = video.streams.video[0]
        to_raw = av.BitStreamFilterContext("h264_mp4toannexb", stream)
        return [bytes(raw) for p in video.demux(stream) if p.size for raw in to_raw.filter(p)]


@pytest.mark.parametrize("seed", range(3))
def test_a_real_stream_cut_at_random_gives_every_frame(recorded, seed):
    data, whole, decoder = b"".join(recorded), Decoder(), Decoder()
    cuts = sorted(random.Random(seed).sample(range(1, len(data)), 30 * 10**seed))
    pictures = [
        p for a, b in zip([0, *cuts], [*cuts, None], strict=True) for p in decoder.feed(data[a:b])
    ]
    pictures += decoder.release()
    assert len(pictures) == 114
    last = [picture for frame in recorded for picture in whole.packet(frame)][-1]
    assert np.array_equal(pictures[-1](), last())
    assert last().shape == (1080, 1920, 3)


def test_a_pause_after_every_frame_holds_none_back(recorded):
    decoder = Decoder()
    assert [len(decoder.feed(frame) + decoder.release()) for frame in recorded[:20]] == [1] * 20


@pytest.mark.parametrize("share", [0.1, 0.3, 0.5, 0.7, 0.95])
def test_a_stall_inside_a_frame_gives_no_torn_picture(recorded, share):
    largest = max(range(1, 20), key=lambda index: len(recorded[index]))
    decoder, cut = Decoder(), round(share * len(recorded[largest]))
    pictures = decoder.feed(b"".join(recorded[:largest]) + recorded[largest][:cut])
    with contextlib.suppress(DeviceError):
        pictures += decoder.release()
    assert len(pictures) == largest


@pytest.mark.parametrize(
    ("major", "wire"),
    [
        (3, f"{SIZE} 8000000000000000 00000002 c0c1 4000000000000001 00000001 aa {PLAIN}"),
        (
            4,
            f"{SESSION} 4000000000000000 00000002 c0c1 2000000000000001 00000001 aa "
            f"{SESSION} {PLAIN}",
        ),
    ],
)
def test_scrcpys_packets_byte_for_byte(major, wire):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        theirs.sendall(bytes.fromhex(wire + "0000000000000003 00000009 cc"))
        theirs.shutdown(socket.SHUT_WR)
        frames = packets(ours, major)
        assert [next(frames), next(frames)] == [((640, 296), f) for f in (b"\xc0\xc1\xaa", b"\xbb")]
        with pytest.raises(EOFError):
            next(frames)

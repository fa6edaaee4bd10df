"""PaddleOCR's pretrained text detector and recogniser, from the files that RapidOCR ships.

They are run directly, since RapidOCR's own pipeline hides each character's place and odds.
"""

import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from device_env.common.geometry import Rect, size_of
from device_env.common.pixels import cached_by_pixels, resized

_DETECTOR, _RECOGNISER = "PP-OCRv6_det_small.onnx", "PP-OCRv6_rec_small.onnx"
_LINE_PX, _LONGEST_LINE_PX = 48, 1600
_TEXT_ODDS = 0.3
_UNSHRINK = 1.5  # the detector marks only the middle of a line


class Char(NamedTuple):
    """`x` is about its middle, in the picture's pixels. If it must be a digit, it is `digit`."""

    text: str
    x: float
    confidence: float
    digit: str
    digit_confidence: float


def is_installed() -> bool:
    return all(_path(name) for name in (_DETECTOR, _RECOGNISER)) and bool(find_spec("onnxruntime"))


@cached_by_pixels(1024)  # each ink and each frame that is tried has much the same lines
def recognise(line: np.ndarray) -> list[Char]:
    """The characters of a picture that holds one line of text. Callers share the list."""
    width = min(max(round(_LINE_PX * line.shape[1] / len(line) / 8), 2) * 8, _LONGEST_LINE_PX)
    odds = _run(_RECOGNISER, resized(line, width, _LINE_PX))
    best, alphabet, chars = odds.argmax(axis=1), _alphabet(), []
    zero = alphabet.index("0")
    starts = np.flatnonzero(np.diff(best, prepend=-1))
    for first, last in zip(starts, [*starts[1:], len(best)], strict=True):
        if text := alphabet[best[first]]:
            # Its rivals are other characters. The blank class only says where it begins.
            peak = odds[first + odds[first:last, best[first]].argmax()]
            confidence = float(peak[best[first]] / (1 - peak[0]))
            x = (first + last) / 2 * line.shape[1] / len(best)
            digits = peak[zero : zero + 10] / peak[zero : zero + 10].sum()
            chars.append(Char(text, x, confidence, str(digits.argmax()), float(digits.max())))
    return chars


def detect(image: np.ndarray, zoom: float) -> list[Rect]:
    """Boxes around its lines of text. They are found best if `zoom` makes them 15 to 60 px high."""
    size = size_of(image)
    width, height = (max(round(side * zoom / 32), 1) * 32 for side in size)
    text = _run(_DETECTOR, resized(image, width, height))[0] > _TEXT_ODDS
    rects = []
    for x, y, across, down, _ in cv2.connectedComponentsWithStats(text.view(np.uint8))[2][1:]:
        if min(across, down) > 2:
            more = _UNSHRINK * across * down / (2 * (across + down))
            edges = np.array([x - more, y - more, x + across + more, y + down + more])
            edges = np.clip(edges / ([width, height] * 2), 0, 1) * (size * 2)
            rects.append(Rect(*edges.round().astype(int).tolist()))
    return rects


def _run(model: str, image: np.ndarray) -> np.ndarray:
    batch = image.transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
    return _session(model).run(None, {"x": batch})[0][0]


@cache
def _alphabet() -> list[str]:
    listed = _session(_RECOGNISER).get_modelmeta().custom_metadata_map["character"].splitlines()
    return ["", *(unicodedata.normalize("NFKC", char)[0] for char in listed), " "]


@cache
def _session(model: str) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.enable_cpu_mem_arena = False  # it would keep the largest picture's memory for good
    return onnxruntime.InferenceSession(_path(model), options, ["CPUExecutionProvider"])


@cache
def _path(model: str) -> Path | None:
    package = find_spec("rapidocr")
    path = Path(package.origin).parent / "models" / model if package and package.origin else None
    return path if path and path.is_file() else None

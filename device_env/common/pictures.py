"""Reads and writes pictures, within a limit on their size."""

import contextlib
import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageCms, ImageOps

from device_env.common.errors import InputError
from device_env.common.files import write_atomically

MOST_PIXELS = 40_000_000
_DAMAGED = (OSError, ValueError, SyntaxError, MemoryError)  # the last, for a row too long to decode

# In linear light, with rows and columns in the order blue, green, red.
_P3_TO_SRGB = np.array([[1.0983, -0.0786, -0.0196], [0, 1.0421, -0.0421], [0, -0.2249, 1.2249]])
_LEVELS = np.arange(256, dtype=np.float32) / 255
_LINEAR = np.where(_LEVELS < 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4)
_ENCODED = np.interp(np.linspace(0, 1, 4096), _LINEAR, np.arange(256)).round().astype(np.uint8)


def read_picture(path: Path, most_pixels: int = MOST_PIXELS) -> np.ndarray:
    """A picture of any common kind as upright BGR bytes in sRGB, with transparency over black."""
    Image.preinit()  # or Pillow would import the plugins of every format, to look for PNG's
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=("PNG", "JPEG", "BMP", "WEBP", "GIF", "TIFF")) as opened:
                if opened.width * opened.height > most_pixels:
                    raise Image.DecompressionBombError
                picture = ImageOps.exif_transpose(opened)
        profile = picture.info.get("icc_profile")
        if picture.mode.startswith("I"):
            picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        if picture.has_transparency_data:
            picture = picture.convert("RGBA")
            if picture.getchannel("A").getextrema() != (255, 255):  # screenshots are opaque
                picture = Image.alpha_composite(Image.new("RGBA", picture.size, "black"), picture)
        return _in_srgb(picture, profile)
    except FileNotFoundError as error:
        raise InputError(f"There is no file {path}. Check the path.") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        limit = f"{most_pixels // 10**6} million pixels"
        raise InputError(
            f"{path} is far larger than any screen: over {limit}. Scale it down."
        ) from error
    except _DAMAGED as error:
        raise InputError(
            f"{path} is not a picture, or is damaged. Give a whole PNG or JPEG file."
        ) from error


def decode_picture(data: bytes) -> np.ndarray | None:
    """A phone's PNG or JPEG as BGR; None if it is damaged, or claims to be over the limit."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=("PNG", "JPEG")) as opened,
        ):
            if opened.width * opened.height > MOST_PIXELS:
                return None
            if opened.format == "PNG":  # OpenCV would allocate whatever a damaged chunk claims
                return _in_srgb(opened, opened.info.get("icc_profile"))
        return cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR)
    except (*_DAMAGED, Image.DecompressionBombError, cv2.error):
        return None


def from_display_p3(image: np.ndarray) -> np.ndarray:
    """The same colours in sRGB. The two share a transfer curve."""
    linear = cv2.transform(cv2.LUT(image, _LINEAR), _P3_TO_SRGB)
    return _ENCODED[(linear.clip(0, 1) * (len(_ENCODED) - 1) + 0.5).astype(np.uint16)]


def _in_srgb(picture: Image.Image, profile: bytes | None) -> np.ndarray:
    """Phones with wide screens save screenshots in Display P3, in which all is a little paler."""
    picture = picture.convert("RGB")
    if profile:
        with contextlib.suppress(ImageCms.PyCMSError):  # viewers ignore a damaged one too
            srgb = ImageCms.createProfile("sRGB")
            ImageCms.profileToProfile(picture, io.BytesIO(profile), srgb, inPlace=True)
    return cv2.cvtColor(np.asarray(picture), cv2.COLOR_RGB2BGR)


def write_picture(path: Path, image: np.ndarray) -> None:
    write_atomically(path, cv2.imencode(".png", image)[1].tobytes())


def jpeg(image: np.ndarray, quality: int) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()

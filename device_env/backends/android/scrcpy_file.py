"""Finds the scrcpy server's file, or downloads a pinned release of it."""

import hashlib
import http.client
import os
import shutil
import urllib.request
from pathlib import Path

import platformdirs

from device_env.common import files
from device_env.common.errors import DeviceError, InputError

RELEASE_URL = "https://github.com/Genymobile/scrcpy/releases/download/v4.1/scrcpy-server-v4.1"
RELEASE_SHA256 = "deacb991ed2509715160ffdc7907e47b4160eb30d1566217e9047fd5b8850cae"
_PREFIXES = ("/usr/local", "/opt/homebrew", "/usr")
_LARGEST_FILE = 16 << 20


def find_server() -> Path | None:
    """SCRCPY_SERVER_PATH, else a release that the user had us download, else their scrcpy's."""
    if given := os.environ.get("SCRCPY_SERVER_PATH"):
        if not Path(given).is_file():
            raise InputError(
                f"SCRCPY_SERVER_PATH is {given}, which is no file. Correct or unset it."
            )
        return Path(given)
    return next((path for path in (_downloaded(), *installed_places()) if path.is_file()), None)


def installed_places() -> list[Path]:
    places = [Path(prefix, "share/scrcpy/scrcpy-server") for prefix in _PREFIXES]
    if program := shutil.which("scrcpy"):
        folder = Path(program).resolve().parent
        places[:0] = [folder / "scrcpy-server", folder.parent / "share/scrcpy/scrcpy-server"]
    return places


def download_server() -> Path:
    """Only call this with the user's consent."""
    by_hand = "Install scrcpy, or set SCRCPY_SERVER_PATH to its server file."
    try:
        with urllib.request.urlopen(RELEASE_URL, timeout=30) as response:
            data = response.read(_LARGEST_FILE)
    except (OSError, http.client.HTTPException) as error:
        raise DeviceError(f"{RELEASE_URL} could not be downloaded: {error}. {by_hand}") from error
    if hashlib.sha256(data).hexdigest() != RELEASE_SHA256:
        raise DeviceError(f"{RELEASE_URL} has the wrong SHA-256, and was not kept. {by_hand}")
    files.write_atomically(_downloaded(), data)
    return _downloaded()


def _downloaded() -> Path:
    return platformdirs.user_cache_path("balloma-agent") / RELEASE_URL.rpartition("/")[2]

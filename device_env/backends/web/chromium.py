"""Which browser to start, and with which switches."""

import os
import shutil
import sys
from pathlib import Path

from device_env.backends.web.settings import WebSettings
from device_env.common.advice import command
from device_env.common.errors import InputError

BROWSER_VARIABLE = "BALLOMA_BROWSER"
_TOOLBAR_PX = 200
_ON_THE_PATH = (
    "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge",
    "microsoft-edge-stable",
)  # fmt: skip
_ON_MACOS = ("Google Chrome", "Chromium", "Microsoft Edge")
_ON_WINDOWS = (
    "Google/Chrome/Application/chrome.exe",
    "Chromium/Application/chrome.exe",
    "Microsoft/Edge/Application/msedge.exe",
)

# This list replaces Playwright's, so it repeats those of them that ask a server or redirect.
_FEATURES_OFF = (
    "AimEnabled", "AutofillServerCommunication", "CertificateTransparencyComponentUpdater",
    "HttpsFirstBalancedModeAutoEnable", "HttpsUpgrades", "LensOverlay", "MediaRouter",
    "NetworkTimeServiceQuerying", "OptimizationHints", "PreconnectToSearch", "Translate",
    "msForceBrowserSignIn", "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose", "PaintHolding",
    "DeferRendererTasksAfterInput",  # which would hold the page's clock until the next frame
)  # fmt: skip
# Beyond Playwright's own, which turn off updates, sync and the other background requests.
_ALWAYS = (
    f"--disable-features={','.join(_FEATURES_OFF)}",
    "--mute-audio",
    "--deny-permission-prompts",
    "--disable-domain-reliability",
    "--disable-pinch",
    "--overscroll-history-navigation=0",
    "--no-pings",
)
# A frame is drawn as soon as it is asked for, whole, and the same way every time.
_FAST_FORWARD = (
    "--disable-frame-rate-limit",
    "--disable-gpu",
    "--disable-checker-imaging",
    "--disable-partial-raster",
    "--disable-smooth-scrolling",
    "--disable-threaded-animation",
)
_OFFLINE = (
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    # There is one site, and a frame in a process of its own could be drawn late.
    "--disable-site-isolation-trials",
)


def find_browser(playwrights_own: str) -> str:
    """The one that the environment names, else an installed one, else Playwright's download."""
    if named := os.environ.get(BROWSER_VARIABLE):
        if found := shutil.which(Path(named).expanduser()):
            return found
        raise InputError(f"{BROWSER_VARIABLE} is '{named}', which is not a program. Correct it.")
    if found := next(filter(None, map(shutil.which, [*installed_places(), playwrights_own])), None):
        return found
    download = command("-m", "playwright", "install", "chromium", program=sys.executable)
    raise InputError(
        "A web page needs Chrome, Edge or Chromium, and none was found. Install one, or set "
        f"{BROWSER_VARIABLE} to its path, or run: {download}"
    )


def installed_places() -> list[str]:
    applications = (Path("/Applications"), Path.home() / "Applications")
    roots = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")))
    return [
        *_ON_THE_PATH,
        *(f"{place}/{n}.app/Contents/MacOS/{n}" for place in applications for n in _ON_MACOS),
        *(str(Path(root, path)) for root in roots for path in _ON_WINDOWS),
    ]


def switches(settings: WebSettings, real_time: bool, only: tuple[str, int] | None) -> list[str]:
    """With `only`, a host and a port, no other can be reached: not by name, nor by number."""
    # What the window does not show is drawn only once a second, so it must hold the viewport.
    window = f"--window-size={settings.width},{settings.height + _TOOLBAR_PX}"
    chosen = [*_ALWAYS, window, *(() if real_time else _FAST_FORWARD)]
    if only is None:
        return chosen
    host, port = only
    place = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    target = f"127.0.0.1:{port}" if host == "*.localhost" else place
    rules = f"--host-resolver-rules=MAP {place} {target}, MAP * ~NOTFOUND"
    return [*chosen, *_OFFLINE, rules]

"""Steps a second of the fast-forwarded environment on an arcade game, under random play.

Resets are included. The peer is a plain Playwright loop on the same page, in the same browser and
viewport: it takes a screenshot, decodes it, and taps on half of its steps. It reads nothing.
"""

import random
import tempfile
import time
from contextlib import closing
from pathlib import Path

import cv2
import gymnasium
import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks.web import arcade
from device_env.backends.web.address import parse
from device_env.backends.web.chromium import find_browser
from device_env.backends.web.server import FolderServer
from device_env.backends.web.session import WebSession
from device_env.backends.web.settings import WebSettings
from device_env.common.clock import FastClock


def environment_rate(page: str, profile: Path, steps: int, **settings: object) -> float:
    env = gymnasium.make(
        "balloma_agent:BallomaAgent-v0", device=f"web:{page}", game=str(profile), **settings
    )
    with closing(env):
        env.reset(seed=0)
        env.action_space.seed(0)
        started = time.perf_counter()
        for _ in range(steps):
            if any(env.step(env.action_space.sample())[2:4]):
                env.reset()
        return steps / (time.perf_counter() - started)


def browser_rate(page: str, steps: int) -> float:
    """The most that any environment could make: the page runs on, and a PNG is taken."""
    clock = FastClock()
    with closing(WebSession(page, WebSettings(), clock, real_time=False, seed=0)) as session:
        started = time.perf_counter()
        for _ in range(steps):
            clock.wait_until(clock.now() + 1 / arcade.RATE_HZ)
            session.screenshot()
        return steps / (time.perf_counter() - started)


def plain_rate(page: str, steps: int) -> float:
    rng, (width, height) = random.Random(0), WebSettings().size
    with closing(FolderServer(parse(page))) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_browser(playwright.chromium.executable_path),
            args=["--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND"],
        )
        viewport = {"width": width, "height": height}
        tab = browser.new_page(viewport=viewport, is_mobile=True, has_touch=True)
        tab.goto(server.url)
        started = time.perf_counter()
        for _ in range(steps):
            cv2.imdecode(np.frombuffer(tab.screenshot(), np.uint8), cv2.IMREAD_COLOR)
            if rng.random() < 0.5:
                tab.touchscreen.tap(width / 2, height * 0.64)
        return steps / (time.perf_counter() - started)


def main() -> None:
    parser = arcade.arguments(__doc__)
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--profile", type=Path, help="one that benchmarks.web.game has kept")
    given = parser.parse_args()
    page = arcade.address(given)
    with tempfile.TemporaryDirectory() as scratch:
        profile = given.profile or arcade.make_profile(page, Path(scratch))
        rate = environment_rate(page, profile.resolve(), given.steps)
        square = environment_rate(page, profile.resolve(), given.steps, web={"height": 360})
    print(f"environment: {rate:.1f} steps/s, {rate / arcade.RATE_HZ:.1f} times real time")
    print(f"environment, with web.height=360 to fit a square game: {square:.1f} steps/s")
    print(f"its clock and screenshots alone: {browser_rate(page, given.steps // 5):.1f} steps/s")
    print(f"plain screenshot-and-tap loop: {plain_rate(page, given.steps // 5):.1f} steps/s")


if __name__ == "__main__":
    main()

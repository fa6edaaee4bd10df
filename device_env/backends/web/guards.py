"""Keeps a page to its own site and its own window. scripts/guards.js is the part inside it."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import CDPSession, Error, Page


class Guards:
    """Until `settle` is called, the first address may redirect, if `may_redirect`.

    Playwright dismisses dialogs by itself. chromium.py's switches keep a local page offline.
    """

    def __init__(self, page: Page, cdp: CDPSession, may_redirect: bool) -> None:
        self._page, self._cdp, self._may_redirect = page, cdp, may_redirect
        self._origin: tuple[str, str] | None = None
        # The first address that the page was kept from.
        self.refused: asyncio.Future[str] = asyncio.get_running_loop().create_future()

    async def install(self) -> None:
        self._page.context.on("page", self._close_popup)
        self._page.on("filechooser", lambda chooser: None)  # with a listener, none is shown
        self._main_frame = (await self._cdp.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        self._cdp.on("Fetch.requestPaused", self._filter_request)
        await self._cdp.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})

    async def settle(self) -> None:
        """The site that has loaded is the page's own, and there is no way back from it."""
        self._may_redirect = False
        await self._cdp.send("Page.resetNavigationHistory")

    def is_own(self, url: str) -> bool:
        return _origin(url) == self._origin

    async def _filter_request(self, paused: dict[str, Any]) -> None:
        """Each hop of a redirect comes here too."""
        url, request = paused["request"]["url"], {"requestId": paused["requestId"]}
        if (on_top := paused["frameId"] == self._main_frame) and (
            self._may_redirect or self._origin is None
        ):
            self._origin = _origin(url)
        with suppress(Error):
            if on_top and not self.is_own(url):
                if not self.refused.done():
                    self.refused.set_result(url)
                # Only this reason leaves the page as it is, with no error page in its place.
                await self._cdp.send("Fetch.failRequest", request | {"errorReason": "Aborted"})
            else:
                await self._cdp.send("Fetch.continueRequest", request)

    async def _close_popup(self, page: Page) -> None:
        with suppress(Error):
            await page.close()


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.rpartition("@")[2]

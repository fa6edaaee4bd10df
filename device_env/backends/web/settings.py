"""The section `web` of the settings. Nothing in it names a program, so it can run no code."""

from pydantic import Field

from device_env.common.geometry import Size
from device_env.common.schema import Model


class WebSettings(Model):
    """The viewport is in CSS pixels, and a frame has `scale` pixels for each of them.

    Left as None, `real_time` is false for a page on this computer and true for any other. A page
    that does not answer for `timeout_s` of wall time counts as hung.
    """

    width: int = Field(360, ge=160, le=2048)
    height: int = Field(780, ge=160, le=2048)
    scale: float = Field(1, ge=0.5, le=3)
    real_time: bool | None = None
    timeout_s: float = Field(5, ge=0.5, le=600)

    @property
    def size(self) -> Size:
        return self.width, self.height

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from device_env.common.display import Display, Viewport
from device_env.common.geometry import Rect


@pytest.mark.parametrize(
    ("display", "frame", "touch"),
    [
        (Display((1440, 2960), None, 1), (2960, 1440), (2960, 1440)),
        (Display((1440, 2960), (1080, 2220), 3), (2960, 1440), (2220, 1080)),
        (Display((1440, 2960), (1080, 2220), None), (2220, 1080), (2220, 1080)),
        (Display((2560, 1600), None, 0), (2560, 1600), (2560, 1600)),
        (Display((1080, 2400), (1920, 1080), 0), (1920, 1080), (1920, 1080)),
    ],
)
def test_touch_size(display, frame, touch):
    assert display.touch_size(frame) == touch


@pytest.mark.parametrize(("rotation", "row", "column"), [(1, -1, 0), (3, 0, -1)])
def test_an_unrotated_capture_is_turned(rotation, row, column):
    """The panel's first pixel is at the bottom left at rotation 1, and the top right at 3."""
    panel = np.zeros((8, 4, 3), np.uint8)
    panel[0, 0] = 255
    upright = Display((4, 8), None, rotation).upright(panel)
    assert upright.shape == (4, 8, 3)
    assert upright[row, column, 0] == 255


@given(st.floats(0, 1), st.floats(0, 1), st.integers(0, 60), st.sampled_from([0.5, 1, 2, 3]))
def test_a_point_stays_on_the_same_spot_at_any_scale(x, y, bar, scale):
    touch = (int(780 * scale), int(360 * scale))
    px, py = Viewport(Rect(bar, 0, 780, 360), (780, 360), touch).touch_px((x, y))
    assert 0 <= px < touch[0] and 0 <= py < touch[1]
    assert (px, py) == pytest.approx(((bar + x * (780 - bar)) * scale, y * 360 * scale), abs=1)

import shutil
from pathlib import Path

import pytest

from device_env.backends.web.chromium import installed_places
from tests.conftest import lacking


@pytest.fixture
def pages():
    if not any(map(shutil.which, installed_places())):
        lacking("Chromium")
    return Path(__file__).parent / "pages"

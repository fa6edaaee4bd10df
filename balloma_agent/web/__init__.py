"""The pages of commands that play. They are served as the calibration page is."""

from pathlib import Path

PAGES = Path(__file__).parent / "page"
CHARTS_CSS = PAGES / "charts.css"
INPUT_JS = PAGES / "input.js"

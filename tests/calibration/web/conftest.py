from pathlib import Path

import cv2
import pytest
from PIL import ImageDraw, ImageFont

from tests.drawn import Hud, bgr


@pytest.fixture
def shots(font):
    """The command for a page on screenshots: four of play, then three of menus."""
    hud = Hud(font("DejaVuSans-Bold"))
    pictures = [hud.draw(score, seed) for seed, score in enumerate(("120", "345", "102", "543"))]
    for seed, title in enumerate(("GAME OVER", "PAUSED", "TIME IS UP"), 4):
        pictures.append(picture := hud.draw("", seed))
        at = picture.height * 0.28, picture.height * 0.4
        ImageDraw.Draw(picture).text(at, title, "white", ImageFont.truetype(hud.font, 40), "mm")
    Path("shots").mkdir()
    for number, picture in enumerate(pictures):
        cv2.imwrite(f"shots/shot{number}.png", bgr(picture))
    return "calibrate", "--web", "--device", "replay:shots", "--game", "mine"

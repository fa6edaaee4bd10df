"""Screens of made-up games, with a number drawn in any font and style over moving scenery."""

import csv
import random
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFont

SIZE = (360, 640)
# The bars of a seven-segment digit, from the top and then clockwise, with the middle one last.
_BARS = [
    (0, 0, 1, 0),
    (1, 0, 1, 1),
    (1, 1, 1, 2),
    (0, 2, 1, 2),
    (0, 1, 0, 2),
    (0, 0, 0, 1),
    (0, 1, 1, 1),
]
_LIT = ["012345", "12", "01346", "01236", "1256", "02356", "023456", "012", "0123456", "012356"]


def scenery(seed, sky=(40, 70, 120), size=SIZE):
    """Round things in colours like the sky's, some of which pass behind the HUD."""
    rng, picture = random.Random(seed), Image.new("RGB", size, sky)
    for _ in range(14):
        x, y, across = rng.uniform(0, size[0]), rng.uniform(-40, size[1]), rng.uniform(20, 90)
        colour = tuple(min(max(channel + rng.randint(-35, 35), 0), 255) for channel in sky)
        ImageDraw.Draw(picture).ellipse((x, y, x + across, y + across), colour)
    return picture


def bgr(picture):
    return np.ascontiguousarray(np.asarray(picture.convert("RGB"))[..., ::-1])


@dataclass(frozen=True)
class Hud:
    """`font` is a file, or "segments". A pixel font is `px` high, and blown up `blocks` times."""

    font: str
    px: int = 34
    at: tuple = (24, 50)
    anchor: str = "lm"
    ink: tuple = (255, 255, 255)
    foot: tuple | None = None  # the lower end of a gradient
    outline: int = 0
    shadow: int = 0
    blocks: int = 1
    slant: float = 0
    sky: tuple = (40, 70, 120)

    def draw(self, text, seed=0):
        picture, mask = scenery(seed, self.sky), self.mask(text)
        if self.shadow:
            picture.paste((10, 10, 20), mask=ImageChops.offset(mask, self.shadow))
        if self.outline:
            picture.paste((10, 10, 20), mask=self.mask(text, self.outline))
        down = np.clip((np.arange(SIZE[1]) - self.at[1]) / (0.7 * self.px) + 0.5, 0, 1)[
            :, None, None
        ]
        fill = np.ones((1, SIZE[0], 1)) * (
            self.ink + down * np.subtract(self.foot or self.ink, self.ink)
        )
        picture.paste(Image.fromarray(fill.astype(np.uint8)), mask=mask)
        return picture

    def mask(self, text, stroke=0):
        mask = Image.new("L", [side // self.blocks for side in SIZE])
        pen, at = ImageDraw.Draw(mask), [place // self.blocks for place in self.at]
        if self.font == "segments":
            self._segments(pen, text)
        else:
            pen.fontmode = "1" if self.blocks > 1 else "L"
            font = ImageFont.truetype(self.font, self.px)
            pen.text(at, text, 255, font, self.anchor, stroke_width=stroke)
        shear = 1, self.slant, -self.slant * self.at[1], 0, 1, 0
        mask = mask.transform(mask.size, Image.Transform.AFFINE, shear, Image.Resampling.BILINEAR)
        return mask.resize(SIZE, Image.Resampling.NEAREST)

    def _segments(self, pen, text):
        bar, (x, y) = self.px // 2, self.at
        for place, digit in enumerate(text):
            for lit in _LIT[int(digit)]:
                ends = np.reshape(_BARS[int(lit)], (2, 2)) * bar + (x + place * (bar + 10), y - bar)
                gap = np.sign(ends[1] - ends[0]) * 3
                pen.line([*(ends[0] + gap), *(ends[1] - gap)], 255, 4)


def write_examples(rows, path="examples.csv"):
    """Each row has a `picture`, which is saved beside the file, and the cells of its columns."""
    cells = []
    for number, row in enumerate(rows):
        cv2.imwrite(name := str(Path(path).with_name(f"{number}.png")), bgr(row["picture"]))
        cells.append({"file": name, "screen": "playing", **row, "picture": ""})
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        columns = dict.fromkeys(key for row in cells for key in row if key != "picture")
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(cells)
    return path

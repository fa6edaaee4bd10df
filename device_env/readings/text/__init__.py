"""Numbers in any font: a pretrained recogniser labels glyphs, which are then matched quickly."""

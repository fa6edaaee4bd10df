"""The virtual phone and its practice game.

Nothing here is shared with the reader or the ADB client, so one mistake cannot be on both ends.
Pictures are BGR. In the game's world x points right, y away from the camera and z up.
"""

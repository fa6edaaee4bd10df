"""The kinds of thing that are read from a game's HUD, a file for each."""

"""The practice game."""

"""Turns logs of steps into one page."""

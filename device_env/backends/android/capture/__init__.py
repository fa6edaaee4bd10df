"""The ways to get a phone's frames."""

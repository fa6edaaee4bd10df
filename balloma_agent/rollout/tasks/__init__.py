"""Tasks that are no game on a screen."""

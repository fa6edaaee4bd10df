"""A game on a screen as a Gymnasium environment. Internal: use `balloma_agent`."""

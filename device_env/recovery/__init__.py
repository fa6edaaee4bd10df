"""The way back to play, from a menu or from a fault."""

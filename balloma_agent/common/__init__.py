"""The terminal, and requests to stop."""

"""From an agent's action to a gesture."""

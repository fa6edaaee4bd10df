"""How far a profile can be trusted, and what it lacks."""

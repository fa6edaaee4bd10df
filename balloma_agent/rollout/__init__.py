"""The episode loop, and what it plays on."""

"""The base classes that algorithms share."""

"""Stored frames as a device."""

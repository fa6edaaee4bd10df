"""The simulator as a device in this process."""

"""A window of this computer as a device: an emulator, a mirrored phone or a PC game."""

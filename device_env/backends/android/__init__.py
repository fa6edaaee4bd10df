"""Android phones and emulators, through ADB."""

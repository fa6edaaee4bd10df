"""The virtual phone: its screen, its shell, and the servers that adb and scrcpy talk to."""

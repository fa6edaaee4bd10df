"""From defaults, a profile, a file and flags to one frozen `RunSettings`."""

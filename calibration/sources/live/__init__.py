"""Play on a live device, watched or made at random, for a profile to be learned from."""

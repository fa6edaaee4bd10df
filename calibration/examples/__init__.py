"""Makes a profile from labelled screenshots."""

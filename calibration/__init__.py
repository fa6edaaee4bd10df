"""Makes and checks profiles and per-phone fits. Internal: use `balloma-agent calibrate`."""

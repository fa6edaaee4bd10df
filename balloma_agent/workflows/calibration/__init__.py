"""What `calibrate` does: from files, on a device, on a shelf or in the browser."""

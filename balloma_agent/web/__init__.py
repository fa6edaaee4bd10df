"""Pages that show a run as it goes."""

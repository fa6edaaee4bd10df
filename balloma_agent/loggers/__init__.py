"""Whatever follows a run and takes no part in it."""

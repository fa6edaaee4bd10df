"""Where labelled frames come from: a CSV, a live device, or the original program's files."""

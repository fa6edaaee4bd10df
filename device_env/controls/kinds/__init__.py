"""The kinds of control, a file for each."""

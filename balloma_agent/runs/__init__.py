"""The run folder: its checkpoints and logs, and reading them back."""

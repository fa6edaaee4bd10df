"""Learners over Gymnasium spaces. They know nothing of phones. Internal: use `balloma_agent`."""

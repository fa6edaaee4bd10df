"""Learns a whole profile from a stretch of unlabelled play."""

"""Stored play: recordings, videos and screenshots."""

"""Calibration in the browser."""

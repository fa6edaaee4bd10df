"""The ways to touch or tilt a phone."""

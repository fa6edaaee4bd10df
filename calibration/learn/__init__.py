"""From labelled frames to a profile's numbers, digits, screens and controls."""

"""From labelled frames to a profile's numbers, digits and screens."""

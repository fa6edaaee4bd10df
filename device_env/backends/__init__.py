"""The kinds of device, a folder each, behind one interface."""

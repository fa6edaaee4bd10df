"""Learns a line of kind `text` from a few typed labels, with the recogniser as its teacher."""

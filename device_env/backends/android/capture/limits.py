"""The size and bit rate that every stream is asked for, and the most that one may send at once."""

LONG_SIDE_PX = 640
BIT_RATE = 4_000_000
LARGEST_PACKET = 32 << 20

"""The largest frame that is read."""

MAX_SIDE = 16_384

"""The largest frame that is read, and the longest RLE."""

MAX_SIDE = 16_384
# A run takes 8 bytes to decode. Noise has about one a pixel, and runs of no length are legal but rare.
LONGEST_COUNTS, SPARE_COUNTS = 1 << 24, 1 << 16

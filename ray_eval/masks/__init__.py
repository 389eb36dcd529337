"""PNG, RLE and polygons to masks, held as runs."""

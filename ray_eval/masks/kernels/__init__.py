"""Compiled decoders. They allocate nothing, release the GIL, and are imported late: Numba is slow to load."""

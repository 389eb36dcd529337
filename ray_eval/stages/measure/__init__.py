"""Masks to counts: reading, decoding and counting, with the truth decoded once for several models."""

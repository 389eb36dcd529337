"""Benchmarks of the user's own: loading them, and putting them together from the same parts as the others."""

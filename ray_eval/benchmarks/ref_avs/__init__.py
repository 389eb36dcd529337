"""Ref-AVS: ten frames per row of its index, in subsets that are never merged."""

"""Counts to scores: per frame, per track and per subset. Pure functions of NumPy columns; NaN is undefined."""

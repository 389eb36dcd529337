"""LVOS: long videos, in which each object has a range of frames of its own."""

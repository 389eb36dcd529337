"""Exact, fast scoring of video and referring segmentation."""

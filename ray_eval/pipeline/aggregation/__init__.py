"""The final task: frames to tracks, and tracks to subsets."""

"""Counts to scores: frames to tracks shard by shard, and tracks to subsets model by model."""

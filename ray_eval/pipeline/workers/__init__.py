"""The counting task: it reads, decodes and counts one shard."""

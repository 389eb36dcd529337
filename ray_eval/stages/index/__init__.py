"""The truth, from a folder or an archive to its clips."""

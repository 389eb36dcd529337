"""What `Evaluator` scores: videos in memory, whole or in clips."""

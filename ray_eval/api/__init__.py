"""What users call: `score`, jobs, `check` and `Evaluator`."""

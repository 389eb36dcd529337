"""`Evaluator`: the same rules and kernels, on arrays."""

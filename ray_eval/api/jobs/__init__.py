"""`ray-eval run`: many benchmarks and models on one cluster start."""

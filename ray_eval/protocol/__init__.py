"""The parts that a benchmark is put together from. `benchmark.py` names them; `ray_eval.kit` is their public face."""

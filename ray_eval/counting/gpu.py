"""Counting on a CUDA device."""

import importlib.util

from ray_eval.errors import InputError


def device_count() -> int:
    """How many GPUs this process can count on: 0 without numba-cuda or a driver, and 1 in Numba's simulator."""
    if importlib.util.find_spec("numba_cuda") is None:
        return 0
    from numba import cuda

    return len(cuda.gpus) if cuda.is_available() else 0


def require() -> None:
    """Raises InputError unless this process can count on a GPU."""
    if importlib.util.find_spec("numba_cuda") is None:
        raise InputError(
            "counting on a GPU needs numba-cuda, which is not installed. "
            "Install ray-eval with its extra `gpu` (pip install 'ray-eval[gpu]'), or pass --device cpu."
        )
    if not device_count():
        raise InputError(
            "no CUDA device was found. Check that nvidia-smi lists one and that CUDA_VISIBLE_DEVICES "
            "does not hide it, or pass --device cpu."
        )

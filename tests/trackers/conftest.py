from support.sweeps import sweep  # noqa: F401

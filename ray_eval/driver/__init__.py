"""The driver: which tasks a run needs, and in which order. It handles references to their results, not contents."""

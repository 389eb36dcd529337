"""A run's folder: its settings, its manifest, its tables, and the order in which it changes."""

"""Single frames of a scored run, read again on demand and drawn. Start at `reader.py`."""

"""Predictions in tables or arrays. Tasks convert them, slice by slice, into copies that read like folders of masks."""

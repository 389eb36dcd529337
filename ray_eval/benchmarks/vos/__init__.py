"""`vos`: any two folders of masks."""

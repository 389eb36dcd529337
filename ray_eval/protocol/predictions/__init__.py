"""The predictions part: from a dump's layout to the files that belong to each clip."""

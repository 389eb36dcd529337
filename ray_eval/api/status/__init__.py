"""How far a run or a job is, and how much is left, from its folder alone."""

"""SA-Co/VEval: every track of a noun phrase in a video, or none where the phrase does not apply."""

"""The parts that the RefCOCO family shares: a video is an image, and each sentence about it is a track of one frame."""

"""VGPhraseCut: phrases on still images, with polygons as the truth."""

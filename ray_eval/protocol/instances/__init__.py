"""The parts for scored, overlapping tracks in JSON files, as YouTube-VIS has them."""

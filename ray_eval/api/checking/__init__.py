"""`ray-eval check`: every fault of a dump without scoring it, and a clean archive to upload."""

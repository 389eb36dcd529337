"""Which members of a tar are worth copying. That is settled before anything knows which of them will be read."""

import posixpath

_MASKS_AND_FRAMES = {".png", ".npy", ".npz", ".jpg", ".jpeg"}
_TABLES_AND_INDEXES = {".parquet", ".jsonl", ".ndjson", ".json", ".p"}
_LISTS = {".txt", ".csv", ".tsv", ".yaml", ".yml"}
_RECORDINGS = {".mp4", ".avi", ".mov", ".mkv", ".webm", ".gif", ".wav", ".mp3", ".flac", ".log"}
_LARGEST_LIST = 64 << 20  # beyond that it is a log
_LARGEST_OTHER = 1 << 20  # a plug-in may read an index of any name


def may_be_needed(path: str, size: int) -> bool:
    suffix = posixpath.splitext(path)[1].lower()
    if suffix in _MASKS_AND_FRAMES or suffix in _TABLES_AND_INDEXES or path.lower().endswith(".jsonl.gz"):
        return True
    return suffix not in _RECORDINGS and size <= (_LARGEST_LIST if suffix in _LISTS else _LARGEST_OTHER)

"""JSON files of RLE, streamed once into an indexed file that looks like folders of masks."""

import contextlib
import re
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.masks import rle
from ray_eval.problems import counted
from ray_eval.protocol import index_entries
from ray_eval.storage import Excerpt, Source, Tree, json_stream, text

DATA_FILE = re.compile(r"\.(json|jsonl|ndjson|jsonl\.gz|parquet|npy|npz)$", re.IGNORECASE)

Member = tuple[str, bytes]  # a path in the converted tree, and its content
# From a file's entries and its name to the members of its converted tree.
Converter = Callable[[Iterator[Any], str], Iterable[tuple[str, bytes | Excerpt]]]


def open_file_or_tree(uri: str, work: str) -> Tree:
    """Return the tree of a folder or an archive; or for JSON, a table or an array, one whose root is that file."""
    # Spark names a folder of parts as it would a file, and some tools mark a folder with an empty object.
    if DATA_FILE.search(uri) and (found := storage.stat(uri)) and (found.size or not storage.is_remote(uri)):
        return Tree(Source("loose", uri, uri), is_file=True)
    return storage.open_tree(uri, work)


def is_json_file(tree: Tree) -> bool:
    return tree.is_file and tree.uri.lower().endswith(".json")


def parsed_entries(tree: Tree, path: str, shape: str) -> Generator[Any, None, None]:
    with tree.stream(path) as file:
        yield from json_stream.members(file, tree.where(path), shape)


def converted(
    tree: Tree,
    path: str,
    work: str,
    shape: str,
    members: Converter,
    entries: Callable[[Tree, str, str], Generator[Any, None, None]] = parsed_entries,
) -> Tree:
    """Return a tree of what `members` makes of the file's entries and its name. `shape` is json_stream's.

    With a reader of `entries` of its own, `members` may give excerpts of the file, which are then read in place.
    """
    where, found = tree.where(path), tree.stat(path)
    if found is None:
        raise InputError(f"{where} does not exist. Check the path.")

    def every_member() -> Iterator[tuple[str, bytes | Excerpt]]:
        with contextlib.closing(entries(tree, path, shape)) as each:
            yield from members(each, where)

    # Each converter has a folder of its own, as one file may be read in two ways: as the truth and as a prediction.
    converter = zlib.crc32(f"{members.__module__}.{members.__qualname__}".encode())
    folder = storage.join(work, f"json-{converter:08x}")
    in_place = entries is not parsed_entries and tree.source.kind == "loose"
    return storage.convert(where, found.stamp ^ found.size, folder, every_member, in_place)


def records(folder: str, masks: Sequence[Any], frames: Sequence[str] | None = None) -> Iterator[Member]:
    """Yield a member for each mask, named by its frame or else its position. A null has the size of the others."""
    size = (0, 0)
    with contextlib.suppress(ValueError):
        size = rle.size_of(next(filter(None, masks), None))
    for at, mask in enumerate(masks):
        yield f"{folder}/{frames[at] + rle.SUFFIX if frames else rle.numbered_name(at)}", rle.record(mask, size)


def open_mask_dict(tree: Tree, path: str, work: str) -> Tree:
    """Return MeViS's form of truth, as <anno id>/<position>.rle."""

    def members(entries: Iterator[Any], where: str) -> Iterator[Member]:
        for [key], masks in entries:
            yield from records(index_entries.plain_name(key, where), text.field({key: masks}, key, list, where))

    return converted(tree, path, work, "{", members)


def open_expressions(tree: Tree, path: str, work: str) -> Tree:
    """Return predictions in Sa2VA's form, as <video>/<expression id>/<frame>.rle."""

    def members(entries: Iterator[Any], where: str) -> Iterator[Member]:
        for (video, expression), entry in entries:
            place = f"{where}, video {video}, expression {expression}"
            frames, masks = (text.field(entry, key, list, place) for key in ("frames", "prediction_masks"))
            if len(frames) != len(masks):
                found = f"{counted(len(masks), 'mask')} for {counted(len(frames), 'frame')}"
                raise InputError(f"{place}: {found}. Give one per frame.")
            folder = f"{index_entries.plain_path(video, place)}/{index_entries.plain_name(expression, place)}"
            yield from records(folder, masks, index_entries.frame_stems(frames, place).split("/"))

    return converted(tree, path, work, "{{", members)

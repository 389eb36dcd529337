"""JSON files of RLE, streamed once into an indexed file that looks like folders of masks."""

import contextlib
from collections.abc import Iterator
from typing import Any, BinaryIO

from ray_eval import storage
from ray_eval.benchmarks import layout
from ray_eval.errors import InputError
from ray_eval.masks import rle
from ray_eval.storage import Tree, json_stream, text


def open_mask_dict(tree: Tree, path: str, work: str) -> Tree:
    """MeViS's truth, as <anno id>/<position>.rle."""
    where = tree.where(path)

    def entries() -> Iterator[tuple[str, bytes]]:
        with tree.stream(path) as file:
            for [anno], masks in json_stream.members(file, where, "{"):
                masks = text.field({anno: masks}, anno, list, where)
                yield from _records(layout.plain_name(anno, where), [f"{at:06}" for at in range(len(masks))], masks)

    return storage.convert(where, _stamp(tree.stat(path), where), work, entries)


def open_results(uri: str, work: str) -> Tree:
    """Predictions as Sa2VA writes them, as <video>/<expression id>/<frame>.rle."""
    return storage.convert(uri, _stamp(storage.stat(uri), uri), work, lambda: _results(storage.stream(uri), uri))


def open_results_in(tree: Tree, path: str, work: str) -> Tree:
    where = tree.where(path)
    return storage.convert(where, _stamp(tree.stat(path), where), work, lambda: _results(tree.stream(path), where))


def _results(stream: contextlib.AbstractContextManager[BinaryIO], where: str) -> Iterator[tuple[str, bytes]]:
    with stream as file:
        for keys, entry in json_stream.members(file, where, "{{"):
            place = f"{where}, video {keys[0]}, expression {keys[1]}"
            frames, masks = (text.field(entry, key, list, place) for key in ("frames", "prediction_masks"))
            if len(frames) != len(masks):
                raise InputError(f"{place}: {len(masks)} masks for {len(frames)} frames. Give one per frame.")
            folder = "/".join(layout.plain_name(key, place) for key in keys)
            yield from _records(folder, layout.frame_stems(frames, place).split("/"), masks)


def _records(folder: str, frames: list[str], masks: list[Any]) -> Iterator[tuple[str, bytes]]:
    size = (0, 0)
    with contextlib.suppress(ValueError):
        size = rle.size_of(next(filter(None, masks), None))
    for frame, mask in zip(frames, masks, strict=False):
        yield f"{folder}/{frame}{rle.SUFFIX}", rle.record(mask, size)


def _stamp(found: storage.Stat | None, where: str) -> int:
    if found is None:
        raise InputError(f"{where} does not exist. Check the path.")
    return found.stamp ^ found.size

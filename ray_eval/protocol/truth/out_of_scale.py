"""Refusing, from its header, a true mask that is far larger than the others of its video."""

from collections.abc import Iterable, Iterator, Sequence

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.masks.claims import UNQUESTIONED_PIXELS, claimed_size, is_out_of_scale
from ray_eval.protocol.clips import FilesWithGaps, MaskSource, Size
from ray_eval.storage import Files

_SAMPLES = 8


def refuse_out_of_scale(files: Files, contents: Sequence[bytes | InputError], video: Iterable[MaskSource]) -> None:
    """`video` has the masks to compare with. A few of them are read, and only if one of `contents` is huge."""
    sizes = [claimed_size(content) if isinstance(content, bytes) else (0, 0) for content in contents]
    pixels = [height * width for height, width in sizes]
    if max(pixels, default=0) <= UNQUESTIONED_PIXELS:
        return
    largest = pixels.index(max(pixels))
    height, width = sizes[largest]
    for usual in _sampled_sizes(video):
        if all(usual) and is_out_of_scale((height, width), usual):
            raise InputError(
                f"{files.where(largest)} claims {width} x {height} pixels, but other true masks of its video are "
                f"{usual[1]} x {usual[0]}. Copy the data set again."
            )


def _sampled_sizes(video: Iterable[MaskSource]) -> Iterator[Size]:
    for source in video:
        files = source.files if isinstance(source, FilesWithGaps) else source
        if isinstance(files, Files):
            for index in range(0, len(files), len(files) // _SAMPLES + 1):
                [[content]] = storage.fetch([files.take([index])])
                if isinstance(content, bytes):
                    yield claimed_size(content)

"""The predictions: a PNG file for each sentence, or one JSON list in which a sentence may also be declined."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ray_eval.errors import InputError
from ray_eval.masks import rle
from ray_eval.protocol import index_entries, rle_files
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.predictions.layout import Dump, Layout
from ray_eval.protocol.predictions.outlines import TruthOutline
from ray_eval.storage import Tree, text

_FLAGS = "no_target flags"  # in the converted tree, beside the masks


@dataclass(frozen=True)
class FlaggedDump(Dump):
    flags: Mapping[str, bool]  # by sentence, where the model said whether it has no target

    def targets(self, clip: Clip) -> tuple[Target, ...]:
        """Return the clip's target, with its sentences' flags as the variant. That goes into the shard's name."""
        flags = {sentence: self.flags[sentence] for sentence in clip.frames if sentence in self.flags}
        return (replace(clip.targets[0], variant=flags),)

    def files_to_upload(self) -> dict[str, bytes]:
        raise InputError(
            f"{self.tree.uri} has `no_target` flags, which an archive of PNG files would lose. Drop --pack."
        )


@dataclass(frozen=True)
class SentenceLayout(Layout):
    takes_json: bool = True
    takes_flags: bool = False

    def locate(self, tree: Tree, truth: TruthOutline, work: str) -> Dump:
        root = super().locate(tree, truth, work).tree
        is_flagged = self.takes_flags and root.source.kind == "converted" and root.stat(_FLAGS)
        return FlaggedDump(root, text.json_value(root.read(_FLAGS), root.uri)) if is_flagged else Dump(root)

    def open_json(self, tree: Tree, path: str, work: str) -> Tree:
        return rle_files.converted(tree, path, work, "[", _members)


def _members(entries: Iterator[Any], where: str) -> Iterator[rle_files.Member]:
    flags, seen = {}, set[str]()
    for number, (_, entry) in enumerate(entries, 1):
        place = f"{where}, entry {number}"
        sentence = index_entries.plain_name(text.field(entry, "sent_id", int | str, place), place)
        if sentence in seen:
            raise InputError(f"{place}: sent_id {sentence} is listed twice. Keep one entry per sentence.")
        seen.add(sentence)
        if entry.get("segmentation", {}) is None:
            raise InputError(f"{place}: `segmentation` is null. Give an empty mask, whose size says how it is scored.")
        if entry.get("no_target") is not None:
            flags[sentence] = text.field(entry, "no_target", bool, place)
        yield sentence + rle.SUFFIX, rle.record(text.field(entry, "segmentation", object, place))
    if flags:
        yield _FLAGS, text.json_bytes(flags)

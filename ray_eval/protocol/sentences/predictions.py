"""The predictions: a PNG file for each sentence, or one JSON list in which a sentence may also be declined."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ray_eval.errors import InputError
from ray_eval.masks import rle
from ray_eval.problems import Problem
from ray_eval.protocol import index_entries, rle_files
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.match import ByName
from ray_eval.protocol.predictions.layout import Dump, Layout
from ray_eval.protocol.predictions.outlines import TruthOutline
from ray_eval.protocol.predictions.paired import PRESENT, Pairs
from ray_eval.storage import Tree, text

_FLAGS = "no_target flags"  # in the converted tree, beside the masks
_NO_FLAGS = Problem(
    "sentences judged by their masks alone, as the predictions have no `no_target` flags",
    advice="An empty mask declines. That rule is ours: the official code goes by the model's flag. "
    "If your model has one, give it as `no_target` in a JSON file.",
)
_SOME_FLAGS = Problem(
    "sentences without a `no_target` flag, which others have",
    advice="These decline if their mask is empty, and the others by their flag. Give every entry a flag.",
)


@dataclass(frozen=True)
class FlaggedDump(Dump):
    flags: Mapping[str, bool]  # by sentence, where the model said whether it has no target

    def targets(self, clip: Clip) -> tuple[Target, ...]:
        """Return the clip's target, with its sentences' flags as the variant. That goes into the shard's name."""
        flags = {sentence: self.flags[sentence] for sentence in clip.frames if sentence in self.flags}
        return (replace(clip.targets[0], variant=flags),)

    def pair(self, clips: Sequence[Clip], match: ByName, missing: str) -> Pairs:
        """Return the predictions, with a warning of those that have a mask and no flag."""
        pairs = super().pair(clips, match, missing)
        # Clip by clip, so that the warning's examples do not depend on the cut of the work.
        for clip, [prediction] in zip(clips, pairs.predictions, strict=True):
            sentences = zip(clip.frames, prediction.layers[0].presence, strict=True)
            if unflagged := [name for name, presence in sentences if presence == PRESENT and name not in self.flags]:
                pairs.warnings.add(_SOME_FLAGS if self.flags else _NO_FLAGS, "", unflagged)
        return pairs

    def files_to_upload(self) -> dict[str, bytes]:
        if not self.flags:
            return {}
        raise InputError(
            f"{self.tree.uri} has `no_target` flags, which an archive of PNG files would lose. Drop --pack."
        )


@dataclass(frozen=True)
class SentenceLayout(Layout):
    takes_json: bool = True
    takes_flags: bool = False

    def locate(self, tree: Tree, truth: TruthOutline, work: str) -> Dump:
        root = super().locate(tree, truth, work).tree
        if not self.takes_flags:
            return Dump(root)
        has_flags = root.source.kind == "converted" and root.stat(_FLAGS)
        return FlaggedDump(root, text.json_value(root.read(_FLAGS), root.uri) if has_flags else {})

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

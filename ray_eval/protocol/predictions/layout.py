"""Where a dump has its masks. The usual layout is a folder for each target; other layouts derive from it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from typing_extensions import Self

from ray_eval import storage
from ray_eval.problems import Problem
from ray_eval.protocol import rle_files
from ray_eval.protocol.accents import composed, spellings
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.conversion import tables
from ray_eval.protocol.mask_folders import is_for_masks
from ray_eval.protocol.match import ByName
from ray_eval.protocol.predictions.outlines import ShardOutline, TruthOutline, outline_of
from ray_eval.protocol.predictions.paired import Pairs, Prediction
from ray_eval.protocol.predictions.pairing import Pairer
from ray_eval.protocol.predictions.roots import NoMasksFound, RootSearch, frames_in
from ray_eval.storage import Listing, Tree, join


@dataclass(frozen=True)
class Dump:
    """One model's predictions."""

    tree: Tree  # at the root of the benchmark's layout
    pairer: ClassVar[type[Pairer]] = Pairer

    @property
    def attributes(self) -> Any:
        """What it says beside its masks that the metrics need. It is stored as JSON."""
        return None

    def targets(self, clip: Clip) -> tuple[Target, ...]:
        return clip.targets

    def folders(self, shard: ShardOutline) -> list[str]:
        """Return every folder that may hold predictions for the shard."""
        return shard.folders

    def cut(self, shards: Sequence[ShardOutline]) -> list[Self]:
        """Return a small dump for each shard; or one for them all, if all its masks lie in one folder."""
        if shards[0].folders[0] == "":
            return [replace(self, tree=self.tree.loaded([""]))]
        return [replace(self, tree=self.tree.only(self._spelt_folders(shard))) for shard in shards]

    def pair(self, clips: Sequence[Clip], match: ByName, missing: str) -> Pairs:
        """Return the predictions for the clips, which are of whole videos."""
        videos = [list(same_video) for _, same_video in itertools.groupby(clips, lambda clip: clip.video)]
        outline = ShardOutline.of([outline_of(video) for video in videos])
        pairer = self.pairer(self.tree.loaded(self._spelt_folders(outline)), match, missing)
        for video in videos:
            found = [tuple(pairer.find(clip, target) for target in self.targets(clip)) for clip in video]
            if missing == "skip" and not all(one.is_whole for some in found for one in some):
                found = [tuple(Prediction.absent(target, len(clip)) for target in self.targets(clip)) for clip in video]
            pairer.pairs.predictions += found
            if missing == "empty":
                pairer.note_surplus(
                    video[0].video, [layer.folder for some in found for one in some for layer in one.layers]
                )
        return pairer.pairs

    def files_to_upload(self) -> dict[str, bytes]:
        """Return what an archive for the benchmark's server holds beside PNG masks."""
        return {}

    def _spelt_folders(self, shard: ShardOutline) -> list[str]:
        return [spelling for folder in dict.fromkeys(self.folders(shard)) for spelling in spellings(folder)]


class _LoneVideoPairer(Pairer):
    def listing(self, path: str) -> Listing | None:
        return None if "/" in path else self._tree.list("")


class LoneVideoDump(Dump):
    """Its tree is the folder of the truth's only video, whatever that is called."""

    pairer = _LoneVideoPairer

    def folders(self, shard: ShardOutline) -> list[str]:
        return [""]

    def pair(self, clips: Sequence[Clip], match: ByName, missing: str) -> Pairs:
        pairs, name = super().pair(clips, match, missing), self.tree.uri.rpartition("/")[2]
        if composed(name) != composed(clips[0].video) and not is_for_masks(name):
            pairs.warnings.add(Problem("folders of frames taken for the truth's only video"), clips[0].video)
        return pairs


@dataclass(frozen=True)
class Layout:
    takes_json: bool = False  # the masks may also be one JSON file of RLE, by video and expression
    upload_folder: str | None = ""  # where the benchmark's server wants the PNG masks in an archive; None for nowhere
    has_variants: ClassVar[bool] = False  # whether folders for rounds or annotators lie above those of the videos
    side_files: ClassVar[tuple[str, ...]] = ()  # the names, in lower case, of what it reads beside the masks
    unread_columns: tuple[str, ...] = ()  # those that a table is refused for, as its JSON form would heed them

    def opens_early(self, uri: str) -> bool:
        """Whether a dump is opened and prepared while the truth is read. Converting a tar would hold up an error."""
        return uri.lower().endswith(".zip")

    def prepare(self, tree: Tree, work: str) -> None:
        """Do what `locate` would convert under `work`, as far as that needs no truth."""

    def locate(self, tree: Tree, truth: TruthOutline, work: str) -> Dump:
        """Return the dump whose root lies somewhere in the tree. A JSON file is converted under `work`."""
        if tree.is_file:
            if not (self.takes_json and rle_files.is_json_file(tree)) or tables.is_table(storage.listed(tree.uri)):
                raise NoMasksFound(
                    f"{tree.uri}: {truth.benchmark} takes PNG files, a table of masks, or arrays named by the truth's "
                    "videos, and this file is none of those. Check --pred."
                )
            tree = self.open_json(tree, "", work)
        try:
            return Dump(self.search(truth).root_in(tree, work))
        except NoMasksFound:
            [outline, *others] = truth.shards
            is_lone = not others and outline.joined_folders == outline.joined_videos and len(outline.videos) == 1
            if is_lone and (frames := frames_in(tree)):
                return LoneVideoDump(frames)
            raise

    def open_json(self, tree: Tree, path: str, work: str) -> Tree:
        """Return a JSON file's masks as if they were files in the layout's folders."""
        return rle_files.open_expressions(tree, path, work)

    def search(self, truth: TruthOutline) -> RootSearch:
        folders = truth.shards[0].folders
        return RootSearch(
            truth.benchmark,
            {composed(name) for shard in truth.shards for name in shard.entries},
            are_files=folders[0] == "",
            depth=RootSearch.depth + max(shard.deepest for shard in truth.shards),
            open_json=self.open_json if self.takes_json else None,
        )

    def nothing_matches(self, dump: Dump, truth: TruthOutline, clips: Sequence[Clip]) -> str:
        """Return the message for a dump whose root was found, but no frame: the names where the two sides part."""
        wanted = [
            join(target.folder, f"{frame}.png").split("/")
            for clip in clips
            for target in dump.targets(clip)
            for frame in clip.frames[:5]
        ]
        tree = dump.tree
        while True:
            [(folders, files)] = tree.names_many([""])
            present = set(folders)
            step = next((parts[0] for parts in wanted if len(parts) > 1 and parts[0] in present), None)
            if step is None:
                expected = list(dict.fromkeys(parts[0] for parts in wanted))
                return self.search(truth).no_names(tree.uri, expected, folders + files)
            tree, wanted = tree.subtree(step), [parts[1:] for parts in wanted if parts[0] == step]

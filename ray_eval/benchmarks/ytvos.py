"""YouTube-VOS 2018 and 2019, semi-supervised: each object has frames of its own."""

import math
from dataclasses import dataclass, replace

from ray_eval.counting import Disk
from ray_eval.errors import InputError
from ray_eval.protocol import index_entries
from ray_eval.protocol.accents import spellings
from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.clips import Clip, Target, TrackKey
from ray_eval.protocol.frame_names import natural_key
from ray_eval.protocol.match import ByName
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.metrics import J_AND_F, Balanced
from ray_eval.protocol.predictions.layout import Layout
from ray_eval.protocol.truth import folders
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Labels, Selection
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.png_folders import listed_frames, true_frames
from ray_eval.protocol.truth.scored_frames import after_prompts
from ray_eval.storage import Tree, text

_META = "meta.json"
_SUBSETS = "seen", "unseen"
_SEEN = (
    "airplane ape bear bike bird boat bucket bus camel cat cow crocodile deer dog dolphin duck eagle earless_seal "
    "elephant fish fox frisbee frog giant_panda giraffe hand hat hedgehog horse knife leopard lion lizard monkey "
    "motorbike mouse owl paddle parachute parrot penguin person plant rabbit raccoon sedan shark sheep sign "
    "skateboard snail snake snowboard squirrel surfboard tennis_racket tiger toilet train truck turtle umbrella "
    "whale zebra"
)


@dataclass(frozen=True)
class PromptedVideo:
    name: str
    own_frames: tuple[tuple[int, str], ...]  # each object's, joined, with its prompt first

    @property
    def folders(self) -> list[str]:
        return spellings(self.name)

    def clips(self, tree: Tree) -> list[Clip]:
        by_object = [joined.split("/") for _, joined in self.own_frames]
        frames = sorted({frame for own in by_object for frame in own}, key=natural_key)
        files, stems = true_frames(tree, self.name)
        withheld = len(stems) < len(frames) and {own[0] for own in by_object}.issuperset(stems)
        source = files.take([0]) if withheld else listed_frames(files, stems, frames, self.name)
        objects = tuple(label for label, _ in self.own_frames)
        clip = Clip(self.name, "/".join(frames), (source,), "ids", (Target(self.name),), objects)
        return [replace(clip, own_frames=self.own_frames, withheld=withheld)]


def read(tree: Tree, selection: Selection) -> Catalogue:
    base, split = folders.split_folder(tree, selection.split, [_META])
    seen = set(_SEEN.split())
    where, videos, tags = base.where(_META), [], dict[TrackKey, tuple[str, ...]]()
    for key, entry in text.field(text.json_value(base.read(_META), where), "videos", dict, where).items():
        name, own_frames = index_entries.plain_name(key, where), {}
        for object_id, listed in text.field(entry, "objects", dict, f"{where}, video {name}").items():
            place = f"{where}, video {name}, object {object_id}"
            [label], frames = index_entries.object_ids([object_id], place), text.field(listed, "frames", list, place)
            if label in own_frames or not frames:
                raise InputError(f"{place}: {'it is listed twice' if frames else 'it has no frames'}. Correct it.")
            own_frames[label] = index_entries.frame_stems(frames, place)
            tags[name, str(label)] = ("seen" if text.field(listed, "category", str, place) in seen else "unseen",)
        videos.append(PromptedVideo(name, tuple(sorted(own_frames.items()))))
    masks, images = folders.folder_of_videos(base.subtree("Annotations")), Images(base.subtree("JPEGImages"))
    return Catalogue(masks, videos, split, _SUBSETS, Labels(tags), images)


def _at_360p(height: int, width: int) -> tuple[int, int]:
    """Return the size at which boundaries are taken. Rounding makes some short sides 359."""
    scale = 360 / min(height, width)
    return math.floor(height * scale), math.floor(width * scale)


YTVOS = Benchmark(
    "ytvos",
    Manual(
        "YouTube-VOS 2018 and 2019, semi-supervised, by second-hand rules",
        "`<split>/Annotations/<video>/<frame>.png` with ids, and `<split>/meta.json`, which lists each object's "
        "category and frames. The usual `valid` download has first masks only: use `ray-eval check --pack` for its "
        "server.",
        "`<video>/<frame>.png` with the same ids. Frames in between are ignored, and so are ids that are no object.",
        "Each object is scored on its own frames, less the first. J is taken at the truth's size, and F after both "
        "masks are resized to 360p. An object is `seen` if its category is one of the 64 of the training set. Each "
        "score of `all` is the mean of those of `seen` and `unseen`, so its J&F is the papers' G, or Overall.",
        "one public project's restatement of the server's program, not that program itself",
        ours="Nothing, but the frames that count, F at 360p and the list of seen categories rest on that one account. "
        "A match with either year's server is not established.",
        subsets={
            "all": "the mean of seen and unseen",
            "seen": "objects of a category in the training set",
            "unseen": "objects of a category that is not in the training set",
        },
    ),
    Truth(read, "valid", scored_frames=after_prompts),
    Measure(Disk.DAVIS, boundary_size=_at_360p),
    replace(
        J_AND_F,
        shown=("J&F", "J", "F"),
        footnote="`all` is the mean of seen and unseen.",
        caveat="The rules are second-hand: the server's number may differ.",
        subsets=Balanced(halves=_SUBSETS),
        warnings=None,
    ),
    Layout(upload_folder="Annotations"),
    ByName(ignores_other_ids=True),
    ArrayRules("[0-9]+", "the object's id, with binary masks of its own frames", one_of=_SUBSETS),
)

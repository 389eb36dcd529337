"""The phrases of each video: those that the truth asks or annotates, and those that a model answers.

A phrase is one target. Its true masks are the target's sources, and its predicted tracks are the layers 1, 2 and so on.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ray_eval.errors import InputError
from ray_eval.problems import Problem, Problems
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.instances.annotations import AnnotationFile, listed
from ray_eval.protocol.instances.results import Entry, ResultsDump, masks_of
from ray_eval.protocol.instances.track_text import StoredTracks
from ray_eval.protocol.match import ByName
from ray_eval.protocol.predictions.paired import Pairs, PredictedMasks, Prediction
from ray_eval.storage import text

MOST_TRACKS = 1000  # predicted for one phrase in one video. Each frame of each meets every true track at once

_NEVER_ASKED = "predicted phrases that the truth never asks of their video, which are scored as absent from it"
_BAD_LISTS = Problem(
    "tracks whose `areas` and `bboxes` cannot be read",
    advice="Give each frame a number or null in `areas`, and four numbers or null in `bboxes`; or leave both out.",
)


class Phrase(NamedTuple):
    """A target's variant."""

    category: int
    text: str
    is_listed: bool  # among the truth's categories
    entries: tuple[Entry, ...] = ()  # in the file's order


def clips_with_phrases(file: AnnotationFile) -> list[Clip]:
    """Return the file's clips. After its first target, each has one for every phrase that is asked or annotated."""
    categories, wordings = file.known.categories, defaultdict[int, dict[int, object]](dict)
    for annotation in file.index["annotations"]:
        wordings[annotation["video_id"]][annotation["category_id"]] = annotation.get("noun_phrase")
    for number, pair in enumerate(listed(file.index, "video_np_pairs", file.where), 1):
        place = f"{file.where}, entry {number} of video_np_pairs"
        video, category = (text.field(pair, key, int, place) for key in ("video_id", "category_id"))
        if video not in file.clips:
            raise InputError(f"{place}: video {video} is not listed in the file. Correct the entry.")
        wordings[video][category] = pair.get("noun_phrase")
    clips = []
    for video, clip in file.clips.items():
        targets = [_target(clip, _phrase(category, categories, said)) for category, said in wordings[video].items()]
        clips.append(replace(clip, targets=(replace(clip.targets[0], sources=()), *targets)))
    return clips


class PhraseDump(ResultsDump):
    def targets(self, clip: Clip) -> tuple[Target, ...]:
        """Return a target for each scored phrase, by rising category id."""
        phrases, entries = {one.variant.category: one.variant for one in clip.targets[1:]}, defaultdict(list)
        for entry in self.entries_for(clip):
            entries[entry.category].append(entry)
        for category, own in entries.items():
            phrase = phrases.get(category) or _phrase(category, self.categories)
            phrases[category] = phrase._replace(entries=tuple(own))
        return tuple(_target(clip, phrases[category]) for category in sorted(phrases))

    def pair(self, clips: Sequence[Clip], match: ByName, missing: str) -> Pairs:
        """A phrase without predictions is ordinary, so nothing is ever missing."""
        pairs = Pairs(any_match=True)
        for clip in clips:
            targets, asked = self.targets(clip), {target.track for target in clip.targets}
            for target in targets:
                if target.track not in asked:
                    pairs.warnings.add(Problem(_NEVER_ASKED, f"category {target.track}"), target.folder)
            stored = self.stored(clip)
            pairs.predictions.append(
                tuple(Prediction(one, _layers(one, clip, stored, pairs.faults)) for one in targets)
            )
        return pairs


def _layers(target: Target, clip: Clip, stored: StoredTracks, faults: Problems) -> tuple[PredictedMasks, ...]:
    entries, layers = target.variant.entries, []
    if len(entries) > MOST_TRACKS:
        faults.add(_too_many(target.variant), target.folder)
        return ()
    for label, entry in enumerate(entries, 1):
        if masks := masks_of(entry, clip, stored, faults):
            layers.append(replace(masks, label=label))
            if entry.present is None:
                faults.add(_BAD_LISTS, entry.folder)
    return tuple(layers)


def _phrase(category: int, categories: Mapping[int, str], wording: object = None) -> Phrase:
    words = str(wording or categories.get(category, ""))
    # JSON can spell half of a surrogate pair, which Parquet cannot hold.
    return Phrase(category, words.encode(errors="replace").decode(), category in categories)


def _target(clip: Clip, phrase: Phrase) -> Target:
    return Target(clip.targets[0].folder, str(phrase.category), phrase, clip.details.positions(phrase.category))


def _too_many(phrase: Phrase) -> Problem:
    return Problem(
        f"phrases with more than {MOST_TRACKS} tracks in one video",
        f"{len(phrase.entries)} for category {phrase.category}",
        "Keep the most confident.",
    )

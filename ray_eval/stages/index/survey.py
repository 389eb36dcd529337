"""The survey task: it lists and checks some true videos, and turns them into clips."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ray_eval import storage
from ray_eval.masks.arrays import Arrays
from ray_eval.problems import Problem, Problems
from ray_eval.protocol.clips import Clip
from ray_eval.protocol.predictions.outlines import VideoOutline, outline_of
from ray_eval.protocol.truth.catalogue import Images, TruthError, Video
from ray_eval.protocol.truth.filmed import with_filmed
from ray_eval.protocol.truth.part import Truth
from ray_eval.protocol.truth.utf8_names import with_utf8_names
from ray_eval.runs.digests import key_of
from ray_eval.runs.settings import Settings
from ray_eval.stages.index.catalogue import VideoChunk
from ray_eval.storage import Sighting, Tree

_NOTHING_TO_SCORE = Problem("videos left out, having no frame or no object to score")
_NO_FRAME_LEFT = Problem("objects left out, having no frame to score")


class StampedClip(NamedTuple):
    clip: Clip
    stamp: bytes  # a digest of what it is, and of its files' sizes and times


VideoClips = list[StampedClip]
VideoRange = tuple[Sequence[VideoClips], slice]  # some of the videos that one task surveyed


@dataclass
class Survey:
    """What the driver learns of some videos. The digests are sums, so the order of the videos plays no part."""

    videos: list[VideoOutline] = field(default_factory=list)
    faults: Problems = field(default_factory=Problems)
    warnings: Problems = field(default_factory=Problems)
    public: list[str] = field(default_factory=list)  # videos whose true masks are there
    withheld: list[str] = field(default_factory=list)  # those with at most each object's first mask
    lacking: list[str] = field(default_factory=list)  # those of them that are known to have more frames
    prompted: list[str] = field(default_factory=list)  # those of them that have such masks
    has_binary_targets: bool = False
    layout_digest: int = 0
    objects_digest: int = 0
    files_digest: int = 0
    sightings: list[Sighting] = field(default_factory=list)

    def update(self, more: "Survey") -> None:
        self.videos += more.videos
        self.faults.update(more.faults)
        self.warnings.update(more.warnings)
        self.public += more.public
        self.withheld += more.withheld
        self.lacking += more.lacking
        self.prompted += more.prompted
        self.has_binary_targets |= more.has_binary_targets
        self.layout_digest += more.layout_digest
        self.objects_digest += more.objects_digest
        self.files_digest += more.files_digest
        self.sightings += more.sightings


def survey_videos(
    chunk: VideoChunk, chosen: Collection[str], listed: Sequence[Tree], settings: Settings, for_scoring: bool
) -> tuple[Survey, list[list[VideoClips]]]:
    """Return the survey, and as the only part each video's clips. With `for_scoring` they hold scored frames only."""
    survey, found = Survey(), []
    videos, tree = [video for video in chunk.videos if video.name in chosen], chunk.tree
    for known in listed:
        tree = tree.knowing(known)
    with storage.witnessed() as witness:
        tree = tree.loaded(folder for video in videos for folder in video.folders)
        for video in videos:
            if clips := _usable_clips(video, tree, chunk.jpegs, settings.benchmark.truth, for_scoring, survey):
                found.append([StampedClip(clip, _stamp(clip)) for clip in clips])
                survey.videos.append(outline_of(clips))
    for clip, stamp in (stamped for video in found for stamped in video):
        survey.has_binary_targets |= any(target.track is not None for target in clip.targets)
        survey.layout_digest += int.from_bytes(hashlib.sha256(layout_of(clip)).digest(), "big")
        survey.objects_digest += int(_objects_of(clip), 16)
        survey.files_digest += int.from_bytes(stamp, "big")
    survey.sightings = witness.sightings()
    return survey, [found]


def stamped_clips(ranges: Iterable[VideoRange]) -> list[StampedClip]:
    return [stamped for videos, chosen in ranges for video in videos[chosen] for stamped in video]


def clips_in(ranges: Iterable[VideoRange]) -> list[Clip]:
    return [stamped.clip for stamped in stamped_clips(ranges)]


def layout_of(clip: Clip) -> bytes:
    """Return the names of a clip's video, frames and tracks. Released folders hold digests of exactly these bytes."""
    return f"{clip.video}\n{clip.joined_frames}\n{[one.track for one in clip.targets]}".encode(errors="surrogatepass")


def _usable_clips(
    video: Video, tree: Tree, jpegs: Images | None, truth: Truth, for_scoring: bool, survey: Survey
) -> list[Clip]:
    try:
        clips = [truth.settled(with_utf8_names(clip)) for clip in video.clips(tree)]
    except TruthError as error:
        survey.faults.add(Problem(error.kind, error.detail, error.advice), error.folder, error.names)
        return []
    usable = []
    for whole in with_filmed(clips, jpegs) if jpegs else clips:
        if whole.withheld:
            survey.withheld.append(whole.video)
            if whole.sources:
                survey.prompted.append(whole.video)
            if whole.lacks_masks:
                survey.lacking.append(whole.video)
            if not for_scoring or whole.video in survey.lacking[-1:]:
                usable.append(whole)
                continue
        clip = truth.scored_frames(replace(whole, withheld=False)) if for_scoring else whole
        if len(clip) and clip.targets and not (clip.values == "ids" and clip.objects == ()):
            if not whole.withheld:
                survey.public.append(clip.video)
            if dropped := set(whole.objects or ()).difference(clip.objects or ()):
                survey.warnings.add(_NO_FRAME_LEFT, clip.video, map(str, sorted(dropped)))
            usable.append(clip)
        else:
            survey.warnings.add(_NOTHING_TO_SCORE, video.name if len(clips) == 1 else clip.targets[0].folder)
    return usable


def _stamp(clip: Clip) -> bytes:
    digest = hashlib.blake2b(ascii(replace(clip, sources=())).encode(), digest_size=16)
    for source in clip.sources:
        assert not isinstance(source, Arrays)
        digest.update(source.fingerprint())
    return digest.digest()


def _objects_of(clip: Clip) -> str:
    """Return a digest of what counts in the clip. Released folders hold sums of these, so it may only gain parts."""
    targets = [(one.track, one.sources, one.ids) for one in clip.targets]
    return key_of(clip.video, clip.objects, clip.end_ids, targets, *filter(None, [clip.own_frames, clip.details]))

"""The truth as clips: its index is read in one task, and its videos are listed and checked in many."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ray_eval import storage
from ray_eval.benchmarks.accents import composed
from ray_eval.benchmarks.clips import Catalogue, Clip, Polygons, Selection, TruthError, Video
from ray_eval.errors import InputError
from ray_eval.masks.decoded import Fault
from ray_eval.pipeline.engines import Engine
from ray_eval.pipeline.problems import Problems
from ray_eval.pipeline.request import Request, Settings
from ray_eval.storage import Tree

Item = TypeVar("Item")
_NOTHING_TO_SCORE = Fault("videos left out, having no frame or no object to score", "", "")


@dataclass(frozen=True)
class Truth:
    catalogue: Catalogue
    clips: list[Clip]  # those of one video are neighbours
    stamps: list[bytes]  # per clip, a digest of what it is and of its files' sizes and times
    warnings: list[str]

    @property
    def layout_digest(self) -> str:
        """Of the videos, tracks and frames."""
        parts = (f"{clip.video}\n{clip.joined_frames}\n{[one.track for one in clip.targets]}" for clip in self.clips)
        return hashlib.sha256("\n".join(parts).encode(errors="surrogatepass")).hexdigest()[:16]

    @property
    def files_digest(self) -> str:
        return hashlib.sha256(b"".join(self.stamps)).hexdigest()[:16]


def survey(request: Request, engine: Engine, for_scoring: bool = True) -> Truth:
    """With `for_scoring`, clips hold the scored frames only, and truth that is withheld is refused."""
    [catalogue] = engine.map(_read_index, [request])
    videos = _chosen(catalogue, request)
    tasks = [
        (catalogue.tree.only(folder for video in some for folder in video.folders), some, request.settings, for_scoring)
        for some in chunks(videos, min(max(len(videos) // (4 * engine.workers), 16), 256))
    ]
    clips, stamps, faults, notes = [], [], Problems(), Problems()
    for found, found_stamps, found_faults, found_notes in engine.map(
        _list_videos, tasks, waits=storage.is_remote(request.truth)
    ):
        clips += found
        stamps += found_stamps
        faults.update(found_faults)
        notes.update(found_notes)
    where = catalogue.tree.uri
    if faults:
        held, _ = catalogue.tree.names_many([""])[0]
        raise InputError(faults.message(where) + (f"\nIt holds {samples(held)}." if not clips else ""))
    if for_scoring:
        if not request.settings.all_frames:
            _refuse_withheld(clips, request, where)
        if request.settings.all_frames or not request.settings.protocol.skips_ends:
            clips = [replace(clip, withheld=False) for clip in clips]  # those of one frame, which is scored
        usable = [index for index, clip in enumerate(clips) if not clip.withheld]
        for clip in (clip for clip in clips if clip.withheld):
            notes.add(_NOTHING_TO_SCORE, clip.video)
        clips, stamps = [clips[index] for index in usable], [stamps[index] for index in usable]
    if not clips:
        raise InputError(
            f"{where} has nothing to score: no video has an object and a frame other than its first frame and its "
            "last. Check --truth and --split."
        )
    warnings = notes.messages(where)
    if catalogue.split is None and request.settings.split is not None:
        warnings.append(f"no split list was found in {request.truth}, so every video there counts")
    return Truth(replace(catalogue, videos=()), clips, stamps, warnings)


def chunks(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[first : first + size] for first in range(0, len(items), size))


def samples(names: Sequence[str]) -> str:
    return ", ".join(names[:4]) + ", ..." * (len(names) > 4) if names else "nothing"


def _read_index(request: Request) -> Catalogue:
    selection = Selection(request.settings.split, request.work, request.vocabulary)
    return request.settings.protocol.read(storage.open_tree(request.truth, request.work), selection)


def _chosen(catalogue: Catalogue, request: Request) -> Sequence[Video]:
    if request.videos is None:
        return catalogue.videos
    known, wanted = {composed(video.name): None for video in catalogue.videos}, set(map(composed, request.videos))
    if unknown := [name for name in request.videos if composed(name) not in known]:
        raise InputError(
            f"--videos lists {len(unknown)} that are not in this split of {request.truth}: {samples(unknown)}\n"
            f"Its videos are {samples(list(known))}. Write one name per line, and check --split."
        )
    return [video for video in catalogue.videos if composed(video.name) in wanted]


def _list_videos(
    task: tuple[Tree, Sequence[Video], Settings, bool],
) -> tuple[list[Clip], list[bytes], Problems, Problems]:
    tree, videos, settings, for_scoring = task
    tree = tree.loaded(folder for video in videos for folder in video.folders)
    clips, faults, notes = [], Problems(), Problems()
    for video in videos:
        try:
            found = video.clips(tree)
        except TruthError as error:
            faults.add(Fault(error.kind, error.detail, error.advice), error.folder, error.names)
            continue
        for clip in found:
            if for_scoring and not clip.withheld and settings.protocol.skips_ends and not settings.all_frames:
                clip = clip.without_ends()
            no_objects = clip.values == "ids" and clip.objects == ()
            if clip.withheld or (len(clip) and clip.targets and not no_objects):
                clips.append(clip)
            else:
                notes.add(_NOTHING_TO_SCORE, video.name if len(found) == 1 else clip.targets[0].folder)
    return clips, [_stamp(clip) for clip in clips], faults, notes


def _stamp(clip: Clip) -> bytes:
    digest = hashlib.blake2b(ascii(replace(clip, sources=())).encode(), digest_size=16)
    for source in clip.sources:
        digest.update(repr(source).encode() if isinstance(source, Polygons) else source.fingerprint())
    return digest.digest()


def _refuse_withheld(clips: list[Clip], request: Request, where: str) -> None:
    """Among complete videos, one with a single frame is merely short."""
    withheld = [clip for clip in clips if clip.withheld]
    if withheld and len(withheld) == len(clips):
        raise InputError(
            f"{where} has first frames only, or no masks at all: this split is scored by a server.\n"
            f"Prepare an upload with `ray-eval check {request.settings.benchmark} --pack OUT.zip`, "
            "or score the training split with --split train."
        )
    if lacking := [clip.video for clip in withheld if len(clip) != 1 or not clip.sources]:
        held = [clip.video for clip in clips if not clip.withheld]
        raise InputError(
            f"{where} lacks the true masks of {len(lacking)} listed videos: {samples(lacking)}\n"
            f"It has those of {samples(held)}. Copy the data set again, or choose videos with --videos."
        )

"""Where a table's rows belong in the benchmark's layout. They are named as the rows under frames/ are."""

from collections.abc import Sequence
from dataclasses import replace

from ray_eval.errors import InputError
from ray_eval.masks import rle
from ray_eval.protocol.accents import composed
from ray_eval.protocol.clips import Clip
from ray_eval.protocol.conversion.tables import video_and_track
from ray_eval.storage import Files, join


class RowPlaces:
    """`where` names the table in messages."""

    def __init__(self, clips: Sequence[Clip], where: str, has_variants: bool) -> None:
        self._where, self._has_variants = where, has_variants
        self._folders: dict[tuple[str, str], str] = {}  # of binary masks, by video and track
        self._images: dict[str, set[str]] = {}  # for those whose masks lie in the dump's root, the names there
        self._with_ids: set[str] = set()
        for clip in clips:
            video = composed(clip.video)
            for target in clip.targets:
                if not target.folder:
                    self._images.setdefault(video, set()).update(clip.frames)
                elif target.track is None:
                    self._with_ids.add(video)
                else:
                    self._folders[video, target.track] = target.folder
                    if target.folder.rpartition("/")[2] != target.track:  # the video has no other track to be told from
                        self._folders[video, ""] = target.folder

    def arranged(self, files: Files) -> Files:
        """Return one track's converted rows in their folder, each once."""
        if not files.folder:  # a file that lay beside the table
            return files
        video, track = video_and_track(files.folder)
        if names := self._images.get(composed(video)):
            files = self._named_as_image(files, track, names)
        return replace(self._each_once(files, video, track), folder="" if names else self._folder(video, track))

    def _folder(self, video: str, track: str) -> str:
        if folder := self._folders.get((composed(video), track)):
            return folder
        if composed(video) not in self._with_ids:
            return join(video, track)
        # A round or an annotator comes before the object's id in a track's name, and above the video in a dump.
        variant, _, last = track.rpartition("/")
        variant, label = (variant, last) if last.isascii() and last.isdigit() else (track, "")
        if variant and not self._has_variants:
            raise InputError(
                f"{self._where}: the track {track!r} of {video} is no object's id. Give the number that the truth has."
            )
        return join(variant, video, label)

    def _named_as_image(self, files: Files, track: str, names: set[str]) -> Files:
        """An image's mask is filed under its phrase's id, which a row may give as its track or as its frame."""
        stems = [name.removesuffix(rle.SUFFIX) for name in files.names]
        is_sole = len(names) == 1 and track in ("", "0")
        if track in names or is_sole:
            stems = [track if track in names else min(names)] * len(stems)
        elif track:  # of another split, whose frame may be a mere 0
            stems = [track] * len(stems)
        return replace(files, joined="/".join(stem + rle.SUFFIX for stem in stems))

    def _each_once(self, files: Files, video: str, track: str) -> Files:
        names = files.names
        if len(set(names)) == len(names):
            return files
        firsts, digests = dict[str, int](), files.table[:, :2].tolist()
        for at, name in enumerate(names):
            if digests[firsts.setdefault(name, at)] != digests[at]:
                key = ", ".join(filter(None, [f"video {video}", track and f"track {track}"]))
                raise InputError(
                    f"{self._where} has two different masks for {key}, frame {name.removesuffix(rle.SUFFIX)}, and "
                    "either could be meant. Keep one row, and only one run's files."
                )
        return files.take(list(firsts.values()))

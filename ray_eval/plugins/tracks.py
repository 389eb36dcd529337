"""A plug-in's tracks as the truth part."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ray_eval import kit
from ray_eval.errors import PluginError
from ray_eval.plugins.failures import blaming
from ray_eval.protocol import index_entries
from ray_eval.protocol.accents import spellings
from ray_eval.protocol.clips import Clip, Target
from ray_eval.protocol.metrics import ALL
from ray_eval.protocol.truth.catalogue import Catalogue, Images, Labels, Selection, Wording, as_words
from ray_eval.protocol.truth.png_folders import listed_frames, refuse_strays, true_frames
from ray_eval.scores.frames import Columns, rows_of
from ray_eval.storage import Tree, text

# Columns of tracks.parquet, by which the report finds the true masks again without the plug-in.
_FOLDER, _IDS = "truth_folder", "truth_ids"


@dataclass(frozen=True)
class _TreeFiles:
    _tree: Tree

    def read(self, path: str) -> bytes:
        return self._tree.read(path)

    def text(self, path: str) -> str:
        return text.decode(self.read(path), self._tree.where(path))

    def folders(self, path: str = "") -> list[str]:
        return self._tree.names_many([path])[0][0]


@dataclass(frozen=True)
class _Video:
    name: str
    tracks: Sequence[kit.Track]
    has_ids: bool  # whether its predictions have

    @property
    def folders(self) -> list[str]:
        return list(dict.fromkeys(spelling for track in self.tracks for spelling in spellings(track.folder)))

    def clips(self, tree: Tree) -> list[Clip]:
        """Binary tracks with the same truth and frames share a clip. So do all objects, which share their files."""
        alike = defaultdict(list)
        for track in self.tracks:
            alike[None if self.has_ids else (track.folder, track.frames, bool(track.ids))].append(track)
        return [self._clip(tree, tracks) for tracks in alike.values()]

    def _clip(self, tree: Tree, tracks: list[kit.Track]) -> Clip:
        folder = tracks[0].folder
        files, stems = true_frames(tree, folder)
        if not all(track.frames for track in tracks):
            refuse_strays(files, stems, folder)
        listed = {frame: None for track in tracks for frame in track.frames or stems}
        listed_frames(files, stems, list(listed), folder)
        whole = Clip(self.name, "/".join(stems), (files,), "ids", (Target(self.name),))
        clip = whole.take([at for at, stem in enumerate(stems) if stem in listed])
        if self.has_ids:
            own = sorted((int(track.name), "/".join(track.frames or stems)) for track in tracks)
            return replace(clip, objects=tuple(label for label, _ in own), own_frames=tuple(own))
        targets = tuple(Target(f"{self.name}/{one.name}", str(one.name), ids=tuple(one.ids)) for one in tracks)
        objects = tuple(sorted({label for track in tracks for label in track.ids}))
        return replace(clip, values="ids" if objects else "binary", targets=targets, objects=objects)


def read_tracks(definition: kit.Benchmark, origin: str, tree: Tree, selection: Selection) -> Catalogue:
    assert definition.tracks is not None
    has_ids, by_video = definition.predictions == "ids", defaultdict[str, dict[str, kit.Track]](dict)
    with blaming(origin, f"while it listed the tracks of {tree.uri}"):
        for given in definition.tracks(_TreeFiles(tree), selection.split):
            track = _checked(given, has_ids, f"the plug-in {origin}")
            others = by_video[track.video]
            if track.name in others:
                raise ValueError(f"it gives the track {track.name} of {track.video} twice")
            if has_ids and others and next(iter(others.values())).folder != track.folder:
                raise ValueError(
                    f"the objects of {track.video} lie in several folders, so predictions must be 'binary'"
                )
            others[str(track.name)] = track
    if not by_video:
        raise PluginError(f"the plug-in {origin} finds no track in {tree.uri}. Check --truth and --split.")
    tracks = {(video, name): track for video, some in by_video.items() for name, track in some.items()}
    wordings = {key: Wording(track.text, 1 if has_ids else len(track.ids) or None) for key, track in tracks.items()}
    labels = Labels(
        {key: tuple(track.subsets) for key, track in tracks.items()},
        {
            _FOLDER: {key: track.folder for key, track in tracks.items()},
            _IDS: {key: " ".join(map(str, track.ids)) for key, track in tracks.items()},
        },
        wordings=wordings if any(one.text for one in wordings.values()) else {},
    )
    subsets = list(dict.fromkeys(name for track in tracks.values() for name in track.subsets))
    videos = [_Video(video, list(some.values()), has_ids) for video, some in by_video.items()]
    return Catalogue(tree, videos, selection.split, subsets, labels, Images(tree.subtree("JPEGImages")))


def stored_tracks(columns: Columns) -> Callable[[kit.Files, str | None], Iterable[kit.Track]]:
    """Return a stand-in for a plug-in's `tracks`, from the rows of a run that it scored."""
    rows = dict.fromkeys(rows_of(columns, "video", "track", _FOLDER, _IDS))
    tracks = [kit.Track(video, name, folder, ids=ids.split()) for video, name, folder, ids in rows]
    return lambda files, split: tracks


def _checked(track: kit.Track, has_ids: bool, origin: str) -> kit.Track:
    """Return the track in plain values, which any worker can take."""
    if not isinstance(track, kit.Track):
        raise TypeError(f"it gives a {type(track).__name__}, not a Track")
    place = f"{origin}, track {track.name} of {track.video}"
    subsets = [track.subsets] if isinstance(track.subsets, str) else list(dict.fromkeys(track.subsets))
    if not all(isinstance(name, str) and name.isprintable() and name not in ("", ALL) for name in subsets):
        raise ValueError(f"the subsets {subsets} must be plain text, and not `{ALL}`")
    if isinstance(track.frames, str) or (has_ids and len(track.ids)):
        raise ValueError("`frames` must be a list, and `ids` are for binary predictions only")
    name = index_entries.object_ids([str(track.name)], place)[0] if has_ids else track.name
    return kit.Track(
        index_entries.plain_path(str(track.video), place),
        index_entries.plain_name(str(name), place),
        index_entries.plain_path(str(track.folder).removeprefix("./").rstrip("/"), place),
        ids=index_entries.object_ids([*map(str, track.ids)], place),
        frames=tuple(filter(None, index_entries.frame_stems([*map(str, track.frames)], place).split("/"))),
        subsets=tuple(map(str, subsets)),
        text=as_words(track.text),
    )

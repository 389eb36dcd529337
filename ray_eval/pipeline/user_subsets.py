"""`--subsets FILE`: a CSV with video, an optional track and subset; or DAVIS's file of attributes."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ray_eval import storage
from ray_eval.benchmarks.accents import composed
from ray_eval.errors import InputError
from ray_eval.pipeline.survey import samples
from ray_eval.scores.rounds import ROUNDS
from ray_eval.storage import text, yaml_text

_RESERVED = {"all", *(f"round_{k + 1}" for k in range(ROUNDS))}


@dataclass(frozen=True)
class UserSubsets:
    names: tuple[str, ...] = ()
    members: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # by video and track; "" is every track
    warnings: tuple[str, ...] = ()

    def of(self, video: str, track: str) -> list[str]:
        """An object's id also stands for its tracks in every round, or under every annotator."""
        return [name for key in {"", track, track.rpartition("/")[2]} for name in self.members.get((video, key), ())]


def read_subsets(uri: str, videos: Collection[str], own: Collection[str]) -> UserSubsets:
    """`own` are the benchmark's subsets. Rows of other videos are passed over: one file may serve several splits."""
    data, is_yaml = storage.read(uri), uri.lower().endswith((".yaml", ".yml"))
    rows = _attributes(data, uri) if is_yaml else text.csv_rows(data, uri, ("video", "subset"), ("track",))
    members, unknown = defaultdict(list), dict[str, None]()
    scored = {composed(video): video for video in videos}
    for place, row in rows:
        if row["subset"] in _RESERVED or row["subset"] in own:
            raise InputError(f"{place}: the name {row['subset']} is taken by a built-in subset. Choose another.")
        if video := scored.get(composed(row["video"])):
            members[video, row["track"]].append(composed(row["subset"]))
        else:
            unknown[row["video"]] = None
    if not members:
        raise InputError(
            f"{uri} puts no scored video in a subset.\n  it names:  {samples(list(unknown))}\n"
            f"  the truth: {samples(list(videos))}\nWrite the names as the truth does."
        )
    warning = f"{uri} names {len(unknown)} videos that are not scored: {samples(list(unknown))}"
    names = tuple(dict.fromkeys(name for some in members.values() for name in some))
    return UserSubsets(
        tuple(sorted(names)) if is_yaml else names, dict(members), (warning,) * (bool(unknown) and not is_yaml)
    )


def _attributes(data: bytes, uri: str) -> Iterator[tuple[str, dict[str, str]]]:
    for number, video in enumerate(text.field(yaml_text.load(data, uri), "sequences", list, uri), 1):
        place = f"{uri}, sequence {number}"
        for attribute in text.field(video, "attributes", list | str, place) or ():
            if not isinstance(attribute, str) or isinstance(video["attributes"], str):
                raise InputError(f"{place}: `attributes` is not a list of names. Write it like [OCC, FM].")
            yield place, {"video": text.field(video, "name", str, place), "track": "", "subset": attribute}

"""`--subsets FILE`: a CSV with video, an optional track and subset; or DAVIS's file of attributes."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ray_eval import storage
from ray_eval.errors import InputError
from ray_eval.problems import counted, is_or_are, samples
from ray_eval.protocol.accents import composed
from ray_eval.protocol.metrics import is_among
from ray_eval.storage import text, yaml_text


@dataclass(frozen=True)
class UserSubsets:
    names: tuple[str, ...] = ()
    members: dict[tuple[str, str], list[str]] = field(default_factory=dict)  # by video and track; "" is every track
    warnings: tuple[str, ...] = ()

    def of(self, video: str, track: str) -> list[str]:
        """Return the names of the track's subsets, sorted."""
        keys = keys_of(track) if self.names else ()
        return sorted({name for key in keys for name in self.members.get((video, key), ())})


def keys_of(track: str) -> set[str]:
    """Return what may name a track. An object's id also stands for its tracks in every variant."""
    return {"", text.plain_number(track), text.plain_number(track.rpartition("/")[2])}


def read_subsets(uri: str, videos: Collection[str], taken: Collection[str], noun: str) -> UserSubsets:
    """Return the file's subsets. Rows of other videos are passed over: one file may serve several splits."""
    data, is_yaml = storage.read(uri), uri.lower().endswith((".yaml", ".yml"))
    rows = _attributes(data, uri) if is_yaml else text.csv_rows(data, uri, ("video", "subset"), ("track",))
    members, unknown = defaultdict(list), dict[str, None]()
    scored = {composed(video): video for video in videos}
    for place, row in rows:
        name = composed(" ".join(row["subset"].split()))  # names that look the same are the same
        if any(unicodedata.category(character) == "Cc" for character in name):
            raise InputError(f"{place}: the subset's name {name!r} holds control characters. Remove them.")
        if is_among(name, taken):
            raise InputError(f"{place}: the name {name} is taken by a built-in subset. Choose another.")
        if video := scored.get(composed(row["video"])):
            members[video, text.plain_number(row["track"])].append(name)
        else:
            unknown[row["video"]] = None
    if not members:
        raise InputError(
            f"{uri} puts no scored {noun} in a subset.\n  it names:  {samples(list(unknown))}\n"
            f"  the truth: {samples(list(videos))}\nWrite the names as the truth does."
        )
    unscored = f"{counted(len(unknown), noun)} that {is_or_are(len(unknown))} not scored"
    warning = f"{uri} names {unscored}: {samples(list(unknown))}"
    names = tuple(dict.fromkeys(name for some in members.values() for name in some))
    case_warnings = tuple(_case_warnings(uri, names, taken))
    if is_yaml:  # which describes every video of its data set
        return UserSubsets(tuple(sorted(names)), dict(members), case_warnings)
    return UserSubsets(names, dict(members), (warning, *case_warnings) if unknown else case_warnings)


def _case_warnings(uri: str, names: Collection[str], taken: Collection[str]) -> Iterator[str]:
    """Yield a warning for each name that is also spelt in another case, in the file or as a built-in subset."""
    spellings = defaultdict(list)
    for name in (*names, *sorted(taken)):
        spellings[name.casefold()].append(name)
    for alike in spellings.values():
        if len(alike) > 1 and alike[0] in names:
            yield (
                f"{uri}: the subsets {samples(alike)} differ only in letter case, and are scored apart. "
                "If one is meant, spell it one way."
            )


def _attributes(data: bytes, uri: str) -> Iterator[tuple[str, dict[str, str]]]:
    for number, video in enumerate(text.field(yaml_text.load(data, uri), "sequences", list, uri), 1):
        place = f"{uri}, sequence {number}"
        for attribute in text.field(video, "attributes", list | str, place) or ():
            if not isinstance(attribute, str) or isinstance(video["attributes"], str):
                raise InputError(f"{place}: `attributes` is not a list of names. Write it like [OCC, FM].")
            yield place, {"video": text.field(video, "name", str, place), "track": "", "subset": attribute}

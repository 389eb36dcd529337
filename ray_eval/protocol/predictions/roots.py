"""Finding where in a dump the benchmark's layout starts, below any wrappers."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from ray_eval.errors import InputError
from ray_eval.problems import samples
from ray_eval.protocol.accents import composed
from ray_eval.protocol.frame_names import is_mask
from ray_eval.protocol.mask_folders import holding_masks, is_for_masks
from ray_eval.storage import Tree, join

_DEEPEST = 64
_RESULTS = "results.json"


class NoMasksFound(InputError):
    """The dump has none of the benchmark's files. It may yet hold tables or arrays."""


@dataclass(frozen=True)
class RootSearch:
    benchmark: str  # its name, for messages
    expected: Collection[str]  # what the root holds some of, with composed accents
    examples: Sequence[str] = ()  # of those, where a message should not list them in order
    are_files: bool = False  # they are stems of masks, not folders
    may_nest: bool = False  # one may hold another, and be no wrapper
    depth: int = 4  # how far below one the masks may lie
    open_json: Callable[[Tree, str, str], Tree] | None = None  # where the masks may also be one JSON file

    def root_in(self, tree: Tree, work: str) -> Tree:
        """Return the root. A results.json counts only without PNG masks: beside those, it may hold scores."""
        roots: dict[str, int] = {}  # how many expected names each holds
        level, seen, results = [""], list[str](), list[str]()
        for _ in range(_DEEPEST):
            deeper = []
            for folder, (folders, files) in zip(level, tree.names_many(level), strict=True):
                names = [name[:-4] for name in files if is_mask(name)] if self.are_files else folders
                matches = self._matches(tree, folder, names)
                # Inside a root, an unscored video's numbered folders may happen to be named like a few videos.
                outer = (count for root, count in roots.items() if folder.startswith(f"{root}/".lstrip("/")))
                if len(matches) >= max(outer, default=1):
                    roots[folder] = len(matches)
                videos = set(matches if folder in roots else ())
                deeper += [join(folder, name) for name in folders if name not in videos]
                seen = max(seen, names, key=len)
                if self.open_json and _RESULTS in files:
                    results.append(join(folder, _RESULTS))
            require_one(tree, roots)
            if not (level := deeper):
                break
        if self.open_json and results and not roots and not _holds_masks(tree, [""], _DEEPEST):
            require_one(tree, results)
            return self.root_in(self.open_json(tree, results[0], work), work)
        if not roots:
            found = seen or tree.names_many([""])[0][1]
            raise NoMasksFound(self.no_names(tree.uri, self.examples or sorted(self.expected), found))
        return tree.subtree(next(iter(roots)))

    def no_names(self, where: str, expected: Sequence[str], found: Sequence[str]) -> str:
        """Return the message for a folder that has none of the expected names."""
        message = (
            f"{where} has no masks under a name that the truth has.\n"
            f"  expected: {samples(expected)}\n  found:    {samples(found)}\n"
            f"Check --split, or rename them: `ray-eval benchmarks {self.benchmark}` shows the layout."
        )
        if self.open_json and any(name.lower().endswith(".json") for name in found):
            return f"{message} For predictions in JSON, give --pred that file itself."
        return message

    def _matches(self, tree: Tree, folder: str, names: list[str]) -> list[str]:
        """Return the expected among a folder's names, if they hold predictions."""
        matches = [name for name in names if composed(name) in self.expected]
        if self.are_files:
            return matches
        if len(matches) == 1 and not self.may_nest and self._is_wrapper(tree, join(folder, matches[0])):
            return []
        return matches if _holds_masks(tree, [join(folder, name) for name in matches], self.depth) else []

    def _is_wrapper(self, tree: Tree, folder: str) -> bool:
        """A wrapper may be named like a video: DAVIS's split `train` has a video `train`. Numbers may be objects."""
        [(inner, files)] = tree.names_many([folder])
        return not any(map(is_mask, files)) and any(composed(n) in self.expected and not n.isdigit() for n in inner)


def frames_in(tree: Tree) -> Tree | None:
    """Return the folder that itself holds masks: this one, or its `masks/`."""
    [(folders, files)] = tree.names_many([""])
    if any(map(is_mask, files)):
        return tree
    inner = holding_masks(tree, "", [*filter(is_for_masks, folders)])
    return tree.subtree(inner[0]) if len(inner) == 1 else None


def require_one(tree: Tree, candidates: Collection[str]) -> None:
    if len(candidates) > 1:
        first, second, *_ = map(tree.where, candidates)
        raise InputError(f"both {first} and {second} hold predictions. Give --pred the one that is meant.")


def _holds_masks(tree: Tree, folders: list[str], depth: int) -> bool:
    """Tells predictions from a sibling folder of JPEG frames or previews. Usually the first look settles it."""
    for folder in folders:
        [(inner, files)] = tree.names_many([folder])
        if any(map(is_mask, files)) or (depth and _holds_masks(tree, [join(folder, n) for n in inner], depth - 1)):
            return True
    return False

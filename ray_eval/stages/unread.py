"""What lies in an input that nothing could be read from, where its name says what it is."""

from collections.abc import Iterator

from ray_eval import storage
from ray_eval.problems import samples
from ray_eval.protocol.rle_files import DATA_FILE, open_file_or_tree
from ray_eval.storage import Tree, join

_DEEPEST, _WIDEST, _MOST_SHOWN = 3, 12, 3


def unread_files(opened: Tree | str, work: str) -> list[str]:
    """Return a sentence for each of the first few packed archives, parts of one and pickles, with what to do."""
    tree = opened if isinstance(opened, Tree) else open_file_or_tree(opened, work)
    sentences = dict[str, str]()
    for path in _first_files(tree):
        if sentence := storage.unread_form(tree.where(path)):
            sentences.setdefault(path.partition(".")[0], sentence)  # one for all the parts of an archive
    return list(sentences.values())[:_MOST_SHOWN]


def data_beside_masks(root: str, tree: Tree) -> list[str]:
    """Return a warning if a dump whose masks lie at `root` also holds tables or arrays, which are then not read."""
    found = [path for path in _first_files(tree) if DATA_FILE.search(path) and not path.lower().endswith(".json")]
    warning = (
        f"masks are missing from {root}, and {samples(found)} in {tree.uri} are not read, since a dump is read in one "
        "form only. If those files hold predictions, give them by themselves."
    )
    return [warning] if found else []


def _first_files(tree: Tree) -> Iterator[str]:
    """Yield the paths of the files in the top few levels."""
    for level in tree.levels(_DEEPEST, lambda _, subfolders: subfolders if len(subfolders) <= _WIDEST else ()):
        yield from (join(folder, name) for folder, (_, files) in level.items() for name in files)

"""What lies in an input that nothing could be read from, where its name says what it is."""

from collections.abc import Iterator, Sequence

from ray_eval import storage
from ray_eval.problems import samples
from ray_eval.protocol.rle_files import DATA_FILE, open_file_or_tree
from ray_eval.protocol.truth.catalogue import RESTORE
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


def data_beside_masks(root: str, uri: str, work: str) -> list[str]:
    """Return a warning if a dump of PNG files also holds tables or arrays, which are then not read."""
    tree = open_file_or_tree(uri, work)
    found = [path for path in _first_files(tree) if DATA_FILE.search(path) and not path.lower().endswith(".json")]
    warning = (
        f"masks are missing from {root}, and {samples(found)} in {uri} are not read, since it has PNG masks. If those "
        "files hold predictions, give them by themselves."
    )
    return [warning] if found else []


def _first_files(tree: Tree) -> Iterator[str]:
    """Yield the paths of the files in the top few levels."""
    level = [] if tree.is_file else [""]
    for _ in range(_DEEPEST):
        listed = list(zip(level, tree.names_many(level), strict=True))
        yield from (join(folder, name) for folder, (_, files) in listed for name in files)
        level = [join(folder, name) for folder, (inner, _) in listed if len(inner) <= _WIDEST for name in inner]


def with_unread(message: str, sentences: Sequence[str]) -> str:
    """Return the message of a refusal with those sentences, in place of any advice to copy the data again."""
    return "\n".join([message.replace(RESTORE, "Check --truth and --split."), *sentences]) if sentences else message

"""Several working copies as one tree, so that tasks can convert the parts of an input side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ray_eval.storage.files import COPY_SPAN, OFFSET, Files, Source
from ray_eval.storage.index import IndexBuilder
from ray_eval.storage.tree import Tree, archive_tree


def gathered(origin: str, copies: Sequence[Tree], arranged: Callable[[Files], Files]) -> Tree:
    """Return a tree of all the copies' files. `arranged` gets each folder's, and says where they are to lie."""
    source = Source("converted", copies[0].source.uri, origin, copies=tuple(copy.source.uri for copy in copies))
    builder = IndexBuilder()
    for files in map(arranged, _united_folders(source, copies)):
        builder.add_to(files.folder, f"{files.joined}/".encode(errors="surrogatepass"), files.table)
    return archive_tree(source, builder.finish(plain=True))


def _united_folders(source: Source, copies: Sequence[Tree]) -> Iterator[Files]:
    holders = defaultdict(list)
    for number, copy in enumerate(copies):
        for path, folder in copy.index.items():
            if folder.rows:
                holders[path].append(number)
    for path, numbers in holders.items():
        folders = [copies[number].index[path] for number in numbers]
        tables = [folder.table(source) for folder in folders]
        table = np.concatenate(tables)
        table[:, OFFSET] += np.repeat(numbers, [len(one) for one in tables]) * COPY_SPAN
        yield Files(source, path, "/".join(folder.joined for folder in folders), table)

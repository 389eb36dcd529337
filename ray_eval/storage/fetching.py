"""The contents of listed files, group by group, with remote ones on their way while earlier ones are counted."""

from collections.abc import Generator, Iterable
from itertools import chain

from ray_eval.storage.files import Content, Files
from ray_eval.storage.reading import read_local


def fetch(groups: Iterable[Files]) -> Generator[list[Content], None, None]:
    """Each group's contents, in order.

    A file that cannot be had gives an InputError in its place. A store that stays down, or that lacks credentials,
    raises. `groups` is consumed one at a time until a remote one comes, and a bounded way ahead from then on.
    """
    groups = iter(groups)
    for files in groups:
        if files.remote:
            from ray_eval.storage.read_ahead import read_ahead

            yield from read_ahead(chain([files], groups))
            return
        yield read_local(files)

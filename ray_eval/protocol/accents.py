"""One name has two spellings in Unicode: macOS stores é as e and an accent, and other systems as one character."""

import unicodedata

from ray_eval.storage import Listing, Tree


def composed(name: str) -> str:
    """Return the spelling in which names are compared."""
    return unicodedata.normalize("NFC", name)


def spellings(path: str) -> list[str]:
    if path.isascii():
        return [path]
    return list(dict.fromkeys([path, composed(path), unicodedata.normalize("NFD", path)]))


def list_folder(tree: Tree, folder: str) -> Listing | None:
    """Return the folder in whichever spelling is there. A tree that was cut must have been cut to all of them."""
    return next(filter(None, map(tree.list, spellings(folder))), None)

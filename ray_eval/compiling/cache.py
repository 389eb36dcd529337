"""Where compiled kernels are kept. Importing this module does not import Numba."""

import functools
import hashlib
import os
import tempfile
from importlib import metadata
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_KERNEL_SOURCES = (
    "compiling/native.py",
    "compiling/vectors.py",
    "storage/**/*kernel.py",
    "masks/kernels/*.py",
    "counting/c[op]*.py",
    "counting/dilations.py",
    "scores/*kernel.py",
)


@functools.cache
def cache_folder() -> Path | None:
    """Return a private, writable folder for this build of the kernels, or None if there is no such place."""
    name = f"kernels-{_build_digest()}"
    for parent in _candidates():
        try:
            parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Numba unpickles its cache, so a folder that another user made is not trusted.
            if hasattr(os, "getuid") and parent.stat().st_uid != os.getuid():
                continue
            (parent / name).mkdir(exist_ok=True)
            tempfile.TemporaryFile(dir=parent / name).close()
        except OSError:
            continue
        return parent / name
    return None


def is_compiled(kernel: str) -> bool:
    folder = cache_folder()
    return folder is not None and any(folder.glob(f"*/*.{kernel}-*.nbc"))


def _candidates() -> list[Path]:
    homes = [os.environ.get("NUMBA_CACHE_DIR"), os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")]
    folders = [Path(home, "ray-eval") for home in homes if home and not home.startswith("~")]
    user = os.getuid() if hasattr(os, "getuid") else "user"
    return [*folders, Path(os.environ.get("TMPDIR") or os.environ.get("TEMP") or "/tmp", f"ray-eval-cache-{user}")]


def _build_digest() -> str:
    """Return a name for this build. Numba's own key misses helpers in other files, and whether bounds are checked."""
    digest = hashlib.sha256(f"{_PACKAGE} {metadata.version('numba')} {os.environ.get('NUMBA_BOUNDSCHECK')}".encode())
    for source in sorted(source for pattern in _KERNEL_SOURCES for source in _PACKAGE.glob(pattern)):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]

"""What a plug-in's own code raises, as a message that names the plug-in."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from ray_eval.errors import PluginError, RayEvalError

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep


@contextmanager
def blaming(origin: str, activity: str) -> Iterator[None]:
    """Turn whatever the block raises into a PluginError, except for our own errors, such as of an absent file."""
    try:
        yield
    except (RayEvalError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [one for one in frames if not one.filename.startswith((_OURS, "<")) and not _is_standard(one.filename)]
        place = f" ({theirs[0].filename}, line {theirs[0].lineno})" if theirs else ""
        raise PluginError(
            f"the plug-in {origin} failed {activity}: {type(error).__name__}: {error}{place}. "
            "Correct it, and run the same command again."
        ) from error


def _is_standard(filename: str) -> bool:
    return filename.startswith(os.path.dirname(os.__file__)) and "site-packages" not in filename

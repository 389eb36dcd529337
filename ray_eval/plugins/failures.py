"""What a plug-in's own code raises, as a message that names the plug-in."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from ray_eval.errors import PluginError, RayEvalError

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_STANDARD = os.path.dirname(os.__file__)


@contextmanager
def blaming(origin: str, activity: str) -> Iterator[None]:
    """Turn whatever the block raises into a PluginError, except for our own errors, such as of an absent file."""
    try:
        yield
    except RayEvalError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(
            f"the plug-in {origin} failed {activity}: {type(error).__name__}: {error}{_place_of(error)}. "
            "Correct it, and run the same command again."
        ) from error


def _place_of(error: BaseException) -> str:
    """Return where the error left the plug-in's code. A function that came by cloudpickle has lost its file's name."""
    for frame in traceback.extract_tb(error.__traceback__):
        is_standard = frame.filename.startswith(_STANDARD) and "site-packages" not in frame.filename
        if not is_standard and not frame.filename.startswith((_OURS, "<frozen", "<string")):
            return f" ({frame.filename if os.path.isabs(frame.filename) else frame.name}, line {frame.lineno})"
    return ""

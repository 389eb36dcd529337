"""The failures that reach users as a message instead of a traceback."""


class RayEvalError(Exception):
    """The run could not finish, through no fault of its inputs. Finished work is kept. Exit status 1."""


class InputError(RayEvalError):
    """Bad input or usage. The message names the file, the cause and the way out. Exit status 2."""


class PluginError(InputError):
    """A benchmark or metric of the user's own cannot be loaded, or failed. The message names it."""


class SetupError(InputError):
    """Credentials or mounts are amiss, so no single file or model is to blame, and none loses its scores."""

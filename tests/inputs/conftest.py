from dataclasses import dataclass

import pytest
from click.testing import CliRunner
from support.caps import capped  # noqa: F401
from support.scoring import pred, refused, score, truth  # noqa: F401

from ray_eval.cli import commands
from ray_eval.errors import InputError


@dataclass(frozen=True)
class Printed:
    output: str
    warnings: str
    refusal: str  # what ends the command with exit status 2


@pytest.fixture
def command(caplog):
    """Runs `ray-eval` in this process."""

    def run(*arguments):
        caplog.clear()
        result = CliRunner().invoke(commands, [*map(str, arguments)])
        if result.exception and not isinstance(result.exception, InputError):
            raise result.exception
        warnings = "\n".join(one.getMessage() for one in caplog.records if one.levelname == "WARNING")
        return Printed(result.stdout, warnings, str(result.exception or ""))

    return run

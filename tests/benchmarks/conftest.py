import pytest
from click.testing import CliRunner
from support.scoring import pred, refused, score, truth  # noqa: F401

from ray_eval.cli import commands


@pytest.fixture
def cli():
    """Runs a command that must succeed, and gives what it printed."""

    def invoke(*arguments):
        result = CliRunner().invoke(commands, [*map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return invoke

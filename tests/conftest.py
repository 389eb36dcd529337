from pathlib import Path

import pytest

pytest_plugins = ["support.s3"]

START_RAY = {"cluster", "driver", "execution", "test_manual.py"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With `-n`, one process takes all that start Ray, as two clusters would see each other. The rest go by file."""
    for item in items:
        path = item.path.relative_to(Path(__file__).parent)
        item.add_marker(pytest.mark.xdist_group("ray" if path.parts[0] in START_RAY else path.stem))

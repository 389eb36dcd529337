from unittest import mock

import pytest

from ray_eval.cli import console

pytest_plugins = ["support.s3", "support.clouds"]

# These lose nodes, freeze drivers, build environments or simulate, which takes minutes. `pytest -m faults` runs them.
FAULTS = {
    "test_autoscaler",
    "test_faults",
    "test_following_training",
    "test_joined_cluster",
    "test_lost_nodes",
    "test_seed_error_rates",
    "test_shipping",
    "test_stale_driver",
}
START_RAY = {
    *FAULTS,
    "test_autoscaled_run",
    "test_embedded_cluster",
    "test_everywhere",
    "test_example",
    "test_job_submit",
    "test_manual",
    "test_mixed_stores",
    "test_ray_data_example",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """With `-n`, one process takes all that start Ray, as two clusters would see each other. The rest go by file."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("ray" if item.path.stem in START_RAY else item.path.stem))
        if item.path.stem in FAULTS:
            item.add_marker(pytest.mark.faults)


@pytest.fixture(autouse=True, scope="session")
def _no_lines_of_progress():
    """They go by the clock, so on a slow machine they would turn up in what a command is expected to say."""
    with mock.patch.object(console, "LINE_SECONDS", 3600.0):
        yield

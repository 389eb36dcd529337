import pytest

from ray_eval.errors import InputError
from ray_eval.execution import Compute, Engine
from ray_eval.execution.compute import cgroup_quotas


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"engine": "spark"}, "auto, local, ray"),
        ({"device": "tpu"}, "auto, cpu, gpu"),
        ({"workers": 0}, "at least 1"),
        ({"workers": True}, "whole number"),
        ({"address": ""}, "HOST:PORT"),
        ({"engine": "local", "address": "auto"}, "joins no cluster"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Compute(**settings)


def test_ray_address_names_a_cluster_unless_the_engine_is_local(monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:1")
    assert [Compute(engine).cluster for engine in ("auto", "ray", "local")] == ["127.0.0.1:1", "127.0.0.1:1", None]
    assert Compute(address="auto").cluster == "auto"


def test_quotas_come_from_the_own_group_and_those_above(tmp_path):
    (tmp_path / "jobs/mine").mkdir(parents=True)
    (tmp_path / "membership").write_text("0::/jobs/mine\n")
    (tmp_path / "jobs/mine/cpu.max").write_text("max 100000\n")
    (tmp_path / "jobs/cpu.max").write_text("250000 100000\n")
    assert cgroup_quotas(tmp_path, tmp_path / "membership") == [3]


@pytest.mark.parametrize(("quota", "cores"), [("-1", []), ("50000", [1])])
def test_quotas_of_the_first_cgroup_version(tmp_path, quota, cores):
    (tmp_path / "cpu").mkdir()
    (tmp_path / "cpu/cpu.cfs_quota_us").write_text(quota)
    (tmp_path / "cpu/cpu.cfs_period_us").write_text("100000")
    assert cgroup_quotas(tmp_path, tmp_path / "absent") == cores


@pytest.mark.parametrize("text", ["soon", "0", "nan"])
def test_a_bad_stall_limit_is_refused(monkeypatch, text):
    monkeypatch.setenv("RAY_EVAL_STALL_SECONDS", text)
    with pytest.raises(InputError, match="RAY_EVAL_STALL_SECONDS"):
        Engine(Compute())

"""cluster.yaml, the RayJob and the policies in the manual, checked without a cloud."""

import copy
import json
import re
import subprocess
from pathlib import Path

import botocore.session
import pytest
import tomli
import yaml
from botocore.validate import ParamValidator
from jsonschema import ValidationError
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
CLUSTER = yaml.safe_load((ROOT / "cluster.yaml").read_text())
PROJECT = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
MANUAL = (ROOT / "docs/cluster.md").read_text()
NODE_TYPES = CLUSTER["available_node_types"]
PINS = dict(re.findall(r"([\w-]+)==([\w.]+)", " ".join(CLUSTER["setup_commands"])))


@pytest.fixture(scope="module")
def run_instances():
    return botocore.session.get_session().get_service_model("ec2").operation_model("RunInstances").input_shape


def test_rays_schema_accepts_it_and_none_of_rays_risky_defaults_survives():
    from ray.autoscaler._private.util import prepare_config, validate_config

    config = prepare_config(copy.deepcopy(CLUSTER))
    validate_config(config)
    commands = " ".join(command for key in config if key.endswith("_commands") for command in config[key])
    assert "ray-wheels" not in commands and "0.0.0.0" not in commands
    assert all("~/venv/bin/pip install" in config[f"{kind}_setup_commands"][-1] for kind in ("head", "worker"))
    with pytest.raises(ValidationError):
        validate_config({**config, "idle_timeout": 5})


@pytest.mark.parametrize("name", NODE_TYPES)
def test_ec2_would_take_each_machine(run_instances, name):
    machine = {**NODE_TYPES[name]["node_config"], "MinCount": 1, "MaxCount": 1}
    assert ParamValidator().validate(machine, run_instances).generate_report() == ""
    assert ParamValidator().validate({**machine, "Spot": True}, run_instances).has_errors()
    assert machine["InstanceType"] in run_instances.members["InstanceType"].enum  # the validator skips enums
    assert machine["ImageId"] and machine["SecurityGroupIds"]
    assert machine["IamInstanceProfile"]["Name"] in re.search(r"for role in (.*);", MANUAL)[1].split()


def test_the_head_counts_nothing_and_spot_workers_scale_from_zero_to_a_cap():
    workers = dict(NODE_TYPES)
    head = workers.pop(CLUSTER["head_node_type"])
    assert head["resources"] == {"CPU": 0} and "InstanceMarketOptions" not in head["node_config"]
    for worker in workers.values():
        assert 0 == worker["min_workers"] <= worker["max_workers"] <= CLUSTER["max_workers"]
        assert worker["node_config"]["InstanceMarketOptions"] == {"MarketType": "spot"}
    assert CLUSTER["idle_timeout_minutes"] > 0


def test_every_dependency_is_pinned_within_its_range():
    requirements = [Requirement(line) for line in PROJECT["dependencies"] + EXTRAS["video"]]
    assert set(PINS) == {requirement.name for requirement in requirements}
    assert [str(wanted) for wanted in requirements if PINS[wanted.name] not in wanted.specifier] == []


def test_the_runtime_environment_has_every_dependency_but_ray():
    shipped = yaml.safe_load((ROOT / "jobs/submit/runtime-env.yaml").read_text())["pip"]
    assert shipped == [line for line in PROJECT["dependencies"] if Requirement(line).name != "ray"]


def test_nodes_get_what_the_package_is_built_from():
    sources = {ROOT / source for source in CLUSTER["file_mounts"].values()}
    assert sources >= {ROOT / "ray_eval", ROOT / "pyproject.toml", ROOT / PROJECT["readme"]}
    assert all(source.exists() for source in sources)


def test_the_commands_are_valid_shell_and_name_the_clusters_region():
    commands = [command for key in CLUSTER if key.endswith("_commands") for command in CLUSTER[key]]
    recipes = [recipe.read_text() for recipe in ROOT.glob("jobs/slurm/*")]
    for script in commands + recipes + re.findall(r"(?s)```sh\n(.*?)```", MANUAL):
        subprocess.run(["bash", "-n", "-c", script], check=True)
    assert re.findall(r"AWS_DEFAULT_REGION=([\w-]+)", " ".join(commands)) == [CLUSTER["provider"]["region"]]


def test_the_policies_are_json_and_fit_the_cluster():
    policies = {name: json.loads(text) for name, text in re.findall(r"(?s)cat > (\w+)\.json <<END\n(.*?)END", MANUAL)}
    assert set(policies) == set(re.findall(r"file://(\w+)\.json", MANUAL))
    allowed = {action: rule for rule in policies["autoscaler"]["Statement"] for action in rule["Action"]}
    worker_role = NODE_TYPES["cpu"]["node_config"]["IamInstanceProfile"]["Name"]
    assert allowed["iam:PassRole"]["Resource"].endswith(f":role/{worker_role}")
    assert [*allowed["ec2:TerminateInstances"]["Condition"]["StringEquals"].values()] == [CLUSTER["cluster_name"]]


def test_the_rayjob_agrees_with_the_cluster_and_ends_it():
    job = yaml.safe_load((ROOT / "jobs/kuberay/rayjob.yaml").read_text())
    cluster = job["spec"]["rayClusterSpec"]
    assert (job["apiVersion"], job["kind"], job["spec"]["shutdownAfterJobFinishes"]) == ("ray.io/v1", "RayJob", True)
    assert cluster["headGroupSpec"]["rayStartParams"]["num-cpus"] == "0"
    assert cluster["enableInTreeAutoscaling"] and cluster["workerGroupSpecs"][0]["minReplicas"] == 0
    assert cluster["rayVersion"] == PINS["ray"]
    for text in ((ROOT / "jobs/kuberay/Dockerfile").read_text(), MANUAL):
        assert re.findall(r"ray==([\d.]+\d)", text) == [PINS["ray"]]

import socket

import pytest
from support.ray_cluster import wait_until


@pytest.fixture
def add_node(head):
    """Add nodes for one test."""
    nodes = []

    def add(**settings):
        nodes.append(head.add_node(**settings))
        return nodes[-1]

    add.nodes = nodes
    yield add
    for node in nodes:
        head.remove_node(node)


def test_bad_addresses_fail_clearly(drive, head):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        program = f"""
            for address in ("127.0.0.1:{closed.getsockname()[1]}", "ray://127.0.0.1:10001", "head", "auto"):
                with Engine(Compute(address=address)) as engine:
                    print(failure(lambda: engine.workers))
        """
        environment = {name: value for name, value in head.environment.items() if name != "RAY_ADDRESS"}
        unreachable, url, portless, auto = drive(program, environment).output().splitlines()
    assert unreachable.startswith("RayEvalError: cannot reach a Ray cluster at 127.0.0.1:")
    assert url.startswith("InputError") and "ray job submit" in url
    assert portless.startswith("InputError") and "HOST:PORT" in portless
    assert auto == "None"


def test_a_web_servers_port_is_not_taken_for_a_head(drive, head):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        program = "with Engine(Compute()) as engine: print(failure(lambda: engine.workers))"
        driver = drive(program, head.environment, RAY_ADDRESS=f"127.0.0.1:{server.getsockname()[1]}")
        with server.accept()[0] as connection:
            connection.sendall(b"HTTP/1.0 400 Bad Request\r\n\r\n")
            assert "perhaps the dashboard" in driver.output()


def test_a_wrong_token_fails_clearly(drive, head):
    program = "with Engine(Compute()) as engine: print(failure(lambda: engine.workers))"
    message, log = drive(program, head.environment, RAY_AUTH_TOKEN="not-the-one").communicate(timeout=60)
    assert "wants its authentication token" in message and "not-the-one" not in message + log


def test_a_head_alone_aggregates_but_counts_nothing_and_has_no_gpu(drive, head):
    program = """
        import ray
        ray.init(logging_level="error")  # the caller's own Ray is used, and left running
        del os.environ["RAY_ADDRESS"]
        with Engine(Compute()) as engine:
            print(engine.workers, engine.finish(node, None) == node(None))
        with Engine(Compute(device="gpu")) as engine:
            print(failure(lambda: engine.workers))
        os.environ["RAY_EVAL_STALL_SECONDS"] = "1"
        items = itertools.count()
        with Engine(Compute()) as engine:
            print(repr(failure(lambda: list(engine.count(square, items)))))
        print(next(items), ray.is_initialized())
    """
    aggregated, gpu, stall, queued = drive(program, head.environment).output().splitlines()
    assert aggregated == "1 True"
    assert gpu.startswith("InputError: the Ray cluster has no GPU")
    assert "stalled" in stall and "no node with a CPU" in stall and "resume" in stall
    assert queued == "128 True"


def test_work_waits_for_a_node_and_survives_its_loss_and_a_killed_worker(drive, head, add_node, tmp_path):
    program = """
        with Engine(Compute()) as engine:
            print(engine.workers, flush=True)
            print(*sorted(engine.count(gated, [os.path.abspath(name) for name in "abc"])))
    """

    def attempts():
        return sum(len(file.read_text().split()) for file in tmp_path.glob("[abc]"))

    driver = drive(program, head.environment)
    assert driver.stdout.readline() == "1\n"
    add_node(cpus=1)
    wait_until(lambda: attempts() == 1)
    head.kill_worker()
    wait_until(lambda: attempts() == 2)
    head.remove_node(add_node.nodes.pop())
    (tmp_path / "go").touch()
    add_node(cpus=1)
    assert driver.output() == "a b c\n"
    assert attempts() == 5


def test_the_cap_deaths_and_cancelling(drive, head, add_node):
    add_node(cpus=3)
    program = """
        with Engine(Compute(workers=2)) as engine:
            assert engine.workers == 2
            spans = count_until(engine, span, lambda spans: len(spans) > 20 and most_at_once(spans) > 1)
            assert most_at_once(spans) == 2
            print(failure(lambda: list(engine.count(die, [os.path.abspath("deaths")]))))
            assert Path("deaths").read_text() == "....."

        files = [Path("deaf").absolute(), Path("polite").absolute()]
        with Engine(Compute()) as engine:
            results = engine.count(write_for_ever, [*files, None, *[files[1]] * 20])
            next(results)
            while not all(file.exists() for file in files):
                time.sleep(0.02)
            results.close()
            sizes = [file.stat().st_size for file in files]
            time.sleep(0.5)
            assert sizes == [file.stat().st_size for file in files]

            import operator
            for _ in range(60):  # as tasks are ending, when ray.cancel can abort the driver
                results = engine.count(operator.eq, range(12))
                next(results)
                results.close()
    """
    message = drive(program, head.environment).output()
    assert message.startswith("RayEvalError: one task died 5 times") and "resume" in message


def test_paths_that_other_nodes_do_not_see_are_refused(drive, head, add_node, tmp_path):
    # /proc/self/cwd is another folder for the nodes than for the driver, as a disk of their own would be.
    add_node(cpus=1)
    for folder in (tmp_path / "truth", tmp_path / "out", head.folder / "out/work"):
        folder.mkdir(parents=True)
    program = """
        def check(uris, out):
            with Engine(Compute()) as engine:
                print(failure(lambda: engine.require_shared(uris, out)))

        import ray
        ray.init(logging_level="error")
        check(["truth", "s3://bucket/model.zip"], "out")
        check(["/proc/self/cwd/truth"], "s3://bucket/out")
        check(["truth"], "/proc/self/cwd/out")
    """
    shared, truth, out = drive(program, head.environment).output().splitlines()
    assert shared == "None"
    assert truth.startswith("InputError") and "/proc/self/cwd/truth" in truth and "s3://" in truth
    assert out.startswith("InputError") and "/proc/self/cwd/out" in out
    assert list((tmp_path / "out").iterdir()) == []


def test_a_node_that_joins_later_checks_the_paths_too(drive, head, add_node, tmp_path):
    add_node(cpus=1)
    (tmp_path / "truth").mkdir()
    (head.folder / "truth").mkdir()
    program = """
        with Engine(Compute()) as engine:
            engine.require_shared(["/proc/self/cwd/truth"], "s3://bucket/out")
            print("checked", flush=True)
            while not os.path.exists("go"):
                time.sleep(0.02)
            print(failure(lambda: list(engine.count(square, [1]))))
    """
    driver = drive(program, head.environment)
    assert driver.stdout.readline() == "checked\n"
    head.remove_node(add_node.nodes.pop())
    (head.folder / "truth").rmdir()
    add_node(cpus=1)
    (tmp_path / "go").touch()
    assert "does not see the driver's /proc/self/cwd/truth" in driver.output()


@pytest.mark.parametrize(
    ("version", "fault"), [("__version__ = '0.0.1'", "has ray-eval 0.0.1"), (None, "cannot import ray-eval")]
)
def test_a_node_without_this_version_is_named(drive, head, add_node, tmp_path, version, fault):
    package = tmp_path / "elsewhere/ray_eval"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("" if version else "raise ModuleNotFoundError('ray_eval')")
    (package / "version.py").write_text(version or "")
    add_node(cpus=1, environment={"PYTHONPATH": str(package.parent)})
    program = "with Engine(Compute()) as engine: print(failure(lambda: engine.map(abs, [1])))"
    message = drive(program, head.environment).output()
    assert f"the node {socket.gethostname()} {fault}" in message and "on every node" in message


def test_gpus_get_reused_workers_and_share_the_queue_with_spare_cpus(drive, head, add_node, tmp_path):
    program = """
        from functools import partial

        with Engine(Compute(device="gpu")) as engine:
            spans = count_until(engine, span, lambda spans: sum(at_once_by_process(spans)) >= 4)
            print(devices(spans), at_once_by_process(spans), flush=True)
            while engine.workers < 5:
                time.sleep(0.1)
            dying = partial(die_once_on_gpu, os.path.abspath("died"))
            print(sorted(devices(count_until(engine, dying, lambda spans: len(devices(spans)) == 2))))
        with Engine(Compute()) as engine:
            print(devices(engine.count(instant, range(8))))
    """
    add_node(cpus=4, gpus=2)
    driver = drive(program, head.environment)
    assert driver.stdout.readline() == "{'gpu'} [2, 2]\n"
    add_node(cpus=1)
    assert driver.output() == "['cpu', 'gpu']\n{'cpu'}\n"
    assert (tmp_path / "died").exists()


def test_a_gpu_that_the_autoscaler_could_start_takes_over_the_queue(drive, head, add_node):
    # The test plays the autoscaler: it announces a kind of node as Ray's does, and adds one once work is waiting.
    program = """
        import ray
        from ray._raylet import GCS_AUTOSCALER_CLUSTER_CONFIG_KEY as key, GCS_AUTOSCALER_STATE_NAMESPACE as namespace
        from ray.core.generated.autoscaler_pb2 import ClusterConfig
        from ray.experimental import internal_kv

        def items():
            yield from range(100)
            print("queued", flush=True)
            yield from itertools.count(100)

        ray.init(logging_level="error")
        config = ClusterConfig(node_group_configs=[{"resources": {"CPU": 2, "GPU": 1}, "max_count": 1}])
        internal_kv._internal_kv_put(key, config.SerializeToString(), namespace=namespace)
        try:
            with Engine(Compute(device="gpu")) as engine:
                print("gpu" in devices(count_until(engine, instant, lambda done: "gpu" in devices(done), items())))
        finally:
            internal_kv._internal_kv_del(key, namespace=namespace)
    """
    driver = drive(program, head.environment)
    assert driver.stdout.readline() == "queued\n"
    add_node(cpus=2, gpus=1)
    assert driver.output() == "True\n"

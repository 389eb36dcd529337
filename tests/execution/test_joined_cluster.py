import socket
from importlib.metadata import version

import pytest
from packaging.version import Version
from support.ray_cluster import wait_until

ENTER = "print(failure(Engine(Compute()).__enter__))"


def test_bad_addresses_fail_clearly_on_entry(program, head):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        text = f"""
            for address in ("127.0.0.1:{closed.getsockname()[1]}", "ray://127.0.0.1:10001", "head"):
                print(failure(Engine(Compute(address=address)).__enter__))
            with Engine(Compute(address="auto")) as engine:
                print(engine.joined, engine.width)
        """
        environment = {name: value for name, value in head.environment.items() if name != "RAY_ADDRESS"}
        unreachable, url, portless, auto = program(text, environment).output().splitlines()
    assert unreachable.startswith("RayEvalError: cannot reach a Ray cluster at 127.0.0.1:")
    assert url.startswith("InputError") and "ray job submit" in url
    assert portless.startswith("InputError") and "HOST:PORT" in portless
    assert auto == "True 150"


def test_a_web_servers_port_is_not_taken_for_a_head(program, head):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        driver = program(ENTER, head.environment, RAY_ADDRESS=f"127.0.0.1:{server.getsockname()[1]}")
        with server.accept()[0] as connection:
            connection.sendall(b"HTTP/1.0 400 Bad Request\r\n\r\n")
            assert "perhaps the dashboard" in driver.output()


@pytest.mark.skipif(Version(version("ray")) < Version("2.52"), reason="this Ray has no tokens")
def test_a_wrong_token_fails_clearly(program, head):
    message, log = program(ENTER, head.environment, RAY_AUTH_TOKEN="not-the-one").communicate(timeout=60)
    assert "wants its authentication token" in message and "not-the-one" not in message + log


def test_without_a_node_it_queues_a_backlog_warns_and_gives_up_at_the_stall_limit(program, head):
    text = """
        import logging
        logging.getLogger("ray_eval").addHandler(logging.StreamHandler(sys.stdout))
        sent = []

        class Item:
            def __reduce__(self):
                sent.append(self)
                return int, ()

        with Engine(Compute()) as engine:
            engine.drive(engine.require_shared([SharedPath("absent", "absent")]))
            print(repr(failure(lambda: each(engine, square, [Item()] * 500))), len(sent))
    """
    warning, stall = program(text, head.environment, RAY_EVAL_STALL_SECONDS="11").output().splitlines()
    assert "no node with a CPU" in warning and "`ray status`" in warning
    assert "stalled" in stall and "no node with a CPU" in stall and "resume" in stall and stall.endswith(" 128")


def test_a_killed_driver_leaves_no_demand(program, head):
    text = """
        import subprocess
        from ray._raylet import GcsClient

        def demand():
            usage = GcsClient(os.environ["RAY_ADDRESS"]).get_all_resource_usage().resource_usage_data
            return any(node.resource_load_by_shape.resource_demands for node in usage.batch)

        waiting = "with Engine(Compute()) as engine: each(engine, abs, range(50))"
        imports = "from small_tasks import *; from ray_eval.execution import *"
        with subprocess.Popen([sys.executable, "-c", f"{imports}\\n{waiting}"]) as driver:
            asyncio.run(until(demand))
            driver.kill()
        asyncio.run(until(lambda: not demand()))
    """
    assert program(text, head.environment).output() == ""


def test_tasks_bear_their_stages_name_and_urgent_ones_pass_a_backlog(program, head, add_node, tmp_path):
    add_node(cpus=2)  # with one, Ray has no share to be fair about
    text = """
        from ray_eval.execution import ray_tasks
        done, ray_tasks.BACKLOG_PER_CPU = [], 64

        async def counting():
            done.append(await engine.run(COUNT, time.sleep, 0.1))

        async def urgent():
            await until(lambda: done)
            await engine.run(Stage("reduce_model", urgency=1), gated, here("reducing"))
            raise RayEvalError(len(done))

        with Engine(Compute()) as engine:
            check_refs(engine)
            print(failure(lambda: engine.drive(gather(urgent(), *(counting() for _ in range(300))))))
    """
    driver = program(text, head.environment)
    wait_until((tmp_path / "reducing").exists)
    titles = {worker.cmdline()[0].strip() for worker in head.busy_workers()}
    (tmp_path / "go").touch()
    assert "ray::reduce_model" in titles and int(driver.output().split()[-1]) < 100  # 132 were queued before it


def test_the_cap_on_workers_and_on_deaths_and_stopping(program, head, add_node):
    add_node(cpus=3)
    text = """
        async def fail_once_started(name):
            await until(Path(name).exists)
            raise RayEvalError("enough")

        def check_stopping(engine, name):
            endless = (engine.run(WORK, write_for_ever, here(name)) for _ in range(6))
            assert failure(lambda: engine.drive(gather(fail_once_started(name), *endless))) == "RayEvalError: enough"
            time.sleep(1)
            size = os.path.getsize(name)
            time.sleep(0.5)
            assert size == os.path.getsize(name)

        with Engine(Compute(workers=2)) as engine:
            spans = each(engine, span, range(20))
            while most_at_once(spans) < 2:  # however slowly the workers start
                spans = each(engine, span, range(20))
            assert engine.width == most_at_once(each(engine, span, range(20))) == 2
            print(failure(lambda: each(engine, die, [here("deaths")])))
            assert Path("deaths").read_text() == "....."
            check_stopping(engine, "joined")
        assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL

        import ray
        ray.init(logging_level="error", log_to_driver=False)  # the caller's own Ray is used, and left running
        del os.environ["RAY_ADDRESS"]
        with Engine(Compute()) as engine:
            assert engine.joined
            check_stopping(engine, "callers")
            for _ in range(8):  # as tasks are ending, when ray.cancel can abort the driver
                try:
                    each(engine, divide, range(12))
                except ZeroDivisionError:
                    pass
        assert ray.is_initialized()
    """
    message = program(text, head.environment).output()
    assert message.startswith("KeptDying: one task of the stage work died 5 times") and "resume" in message
    assert len(message.splitlines()) == 2


def test_a_broken_runtime_environment_is_reported_in_rays_words(program, head, add_node):
    add_node(cpus=1)
    text = """
        import ray
        ray.init(logging_level="error", runtime_env={"working_dir": "file://" + here("absent.zip")})
        with Engine(Compute()) as engine:
            print(failure(lambda: each(engine, abs, [1])))
    """
    message, _ = program(text, head.environment).communicate(timeout=120)
    assert "RuntimeEnvSetupError" in message and "absent.zip" in message and "died" not in message


def test_paths_that_nodes_do_not_see_are_refused_now_and_by_later_nodes(program, head, add_node, tmp_path):
    # /proc/self/cwd is another folder for the nodes than for the driver, as a disk of their own would be.
    (tmp_path / "truth").mkdir()
    text = """
        mounted, own = SharedPath("truth", here("truth")), SharedPath("mine", "/proc/self/cwd/truth")
        with Engine(Compute()) as engine:
            print("joined", flush=True)
            each(engine, time.sleep, [1])
            for path in (mounted, own):
                print(failure(lambda: engine.drive(engine.require_shared([path]))))
                print(failure(lambda: engine.drive(engine.run(WORK, abs, 1, shared=[path]))))
    """
    refusal = f"SetupError: the node {socket.gethostname()} does not see the driver's mine."
    driver = program(text, head.environment)
    add_node.after_joining(driver, cpus=1)
    lines = driver.output().splitlines()
    assert [line.partition(" On a cluster, use s3://")[0] for line in lines] == ["None", "None", refusal, refusal]


@pytest.mark.parametrize(
    ("found", "fault"), [("__version__ = '0.0.1'", "has ray-eval 0.0.1"), (None, "cannot import ray-eval")]
)
def test_a_node_without_this_version_is_named(program, head, add_node, tmp_path, found, fault):
    package = tmp_path / "elsewhere/ray_eval"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("" if found else "raise ModuleNotFoundError('ray_eval')")
    (package / "version.py").write_text(found or "")
    add_node(cpus=1, environment={"PYTHONPATH": str(package.parent)})
    text = "with Engine(Compute()) as engine: print(failure(lambda: engine.drive(engine.run_keeping(WORK, keep, 1))))"
    message = program(text, head.environment).output()
    assert f"the node {socket.gethostname()} {fault}" in message and "on every node" in message


def test_only_counting_waits_for_a_gpu_and_its_workers_are_reused(program, head, add_node, tmp_path):
    text = """
        with Engine(Compute(device="gpu")) as engine:
            print(each(engine, gpus, [0])[0][0], flush=True)
            used, workers = zip(*each(engine, gpus, range(12), COUNT))
            print(set(used), len(set(workers)))
        os.environ["RAY_EVAL_STALL_SECONDS"] = "1"
        print("counted", flush=True)
        asyncio.run(until(Path("gone").exists))
        with Engine(Compute(device="gpu")) as engine:
            print(failure(lambda: each(engine, gpus, [0], COUNT)))
    """
    add_node(cpus=1)
    driver = program(text, head.environment)
    assert driver.stdout.readline() == "0\n"
    add_node(cpus=1, gpus=1)
    assert [driver.stdout.readline() for _ in range(2)] == ["{1} 1\n", "counted\n"]
    add_node.lose()
    (tmp_path / "gone").touch()
    assert "no node with a GPU" in driver.output()

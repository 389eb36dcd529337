from pathlib import Path

from support.autoscaler import AutoscaledCluster


def test_queued_tasks_start_a_cpu_node_and_a_gpu_node_from_zero(program, tmp_path):
    text = """
        import logging
        logging.getLogger("ray_eval").setLevel(logging.ERROR)  # on a slow machine it warns that it is waiting
        with Engine(Compute(device="gpu")) as engine:
            print(each(engine, gpus, [0])[0][0], flush=True)
            asyncio.run(until(Path("go").exists))
            print(each(engine, gpus, [0], COUNT)[0][0])
    """
    with AutoscaledCluster(environment={"PYTHONPATH": str(Path(__file__).parent)}) as cluster:
        assert cluster.started_kinds() == set()
        driver = program(text, cluster.environment, RAY_ADDRESS=cluster.address, RAY_EVAL_STALL_SECONDS="100")
        assert (driver.stdout.readline() or driver.output(), cluster.started_kinds()) == ("0\n", {"cpu"})
        (tmp_path / "go").touch()
        assert (driver.output(), cluster.started_kinds()) == ("1\n", {"cpu", "gpu"})

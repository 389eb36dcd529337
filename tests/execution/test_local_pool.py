import os
import signal

import psutil
import pytest
from support.ray_cluster import running, wait_until

# How each kind of pool comes about. Another thread makes a fork unsafe, as S3's clients do.
POOLS = {
    "threads": "owns = False",
    "fork": "owns = True",
    "forkserver": "owns = True; import threading; threading.Thread(target=time.sleep, args=[600], daemon=True).start()",
}


@pytest.fixture
def in_pool(program):
    def start(pool, text, **variables):
        setting = f"""
        {POOLS[pool]}
        import ray_eval.execution.engine
        ray_eval.execution.engine.usable_cores = lambda: 2
        engine = Engine(Compute(), owns_process=owns)"""
        return program(setting + text, **variables)

    return start


@pytest.mark.parametrize("pool", POOLS)
def test_values_refs_and_failures_arrive(in_pool, pool):
    text = """
        with engine:
            engine.drive(engine.require_shared([SharedPath("absent", "absent")]))
            assert engine.drive(engine.run(WORK, abs, -1, shared=[SharedPath("absent", "absent")])) == 1
            assert each(engine, square, range(50)) == [n * n for n in range(50)]
            check_refs(engine)
            print(failure(lambda: each(engine, refuse, ["a.png"])))
            pid, parent = engine.drive(gather(engine.run(WORK, os.getpid), engine.run(WORK, os.getppid)))
            print("threads" if pid == os.getpid() else "fork" if parent == os.getpid() else "forkserver")
            try:
                each(engine, divide, [0])
            except ZeroDivisionError as error:
                print("in divide" in str(error.__cause__), "ray" in sys.modules)
    """
    assert in_pool(pool, text).output() == f"InputError: a.png is damaged\n{pool}\nTrue False\n"


def test_a_parent_loads_the_kernels_only_when_counting_is_expected(in_pool):
    text = """
        with engine:
            {}
            each(engine, abs, [1])
        print(sorted({{"numba", "pyarrow.parquet"}} & sys.modules.keys()))
    """
    assert in_pool("fork", text.format("engine.expect_counting()")).output() == "['numba', 'pyarrow.parquet']\n"
    assert in_pool("fork", text.format("")).output() == "[]\n"


def test_a_dead_worker_is_replaced_until_one_task_has_died_three_times(in_pool, tmp_path):
    text = """
        with engine:
            _, [ref] = engine.drive(engine.run_keeping(WORK, keep, 7))
            print(engine.drive(gather(engine.run(WORK, die_once, "once"), engine.run(WORK, square, ref)))[1])
            print(failure(lambda: each(engine, die, ["deaths"])))
    """
    survived, message = in_pool("fork", text).output().split("\n", 1)
    assert survived == "49" and "died 3 times" in message and "resume" in message
    assert (tmp_path / "deaths").read_text() == "..."


@pytest.mark.parametrize("pool", ["threads", "fork"])
def test_a_stall_ends_the_run_even_if_the_task_never_returns(in_pool, pool):
    text = """
        with engine:
            print(failure(lambda: each(engine, time.sleep, [600])))
    """
    assert "stalled: no task finished for 0.2 s" in in_pool(pool, text, RAY_EVAL_STALL_SECONDS="0.2").output()


def test_workers_killed_while_they_send_results_do_not_hold_up_the_exit(in_pool):
    text = """
        async def fail():
            await asyncio.sleep(0.5)
            raise RayEvalError("enough")

        with engine:
            each(engine, abs, [1])
            large = (engine.run(WORK, bytes, 20 << 20) for _ in range(50))
            print(failure(lambda: engine.drive(gather(fail(), *large))))
    """
    assert in_pool("fork", text).output() == "RayEvalError: enough\n"


INTERRUPTED = """
        async def locked(work):
            try:
                await work
            finally:
                print("unwound")

        async def block():
            await until(Path("dots").exists)
            Path("ready").touch()
            {meanwhile}

        def main():
            with engine:
                engine.drive(gather(locked(engine.run(WORK, write_for_ever, "dots")), locked(gather(block()))))

        async def cell():
            main()

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell turns it off for a job in the background
        try:
            {start}
        except KeyboardInterrupt:
            sys.exit(130)
"""
WAITS, BLOCKS, IN_A_LOOP = (
    "await asyncio.sleep(600)",
    "time.sleep(600)",
    "asyncio.new_event_loop().run_until_complete(cell())",
)


@pytest.mark.parametrize(
    ("pool", "meanwhile", "start", "ending", "status"),
    [
        ("threads", WAITS, "main()", signal.SIGTERM, 143),
        ("threads", BLOCKS, "main()", signal.SIGINT, 130),
        ("threads", WAITS, IN_A_LOOP, signal.SIGINT, 130),
        ("fork", WAITS, "main()", signal.SIGINT, 130),
        ("fork", BLOCKS, "main()", signal.SIGTERM, 143),
        ("fork", WAITS, "main()", signal.SIGKILL, -signal.SIGKILL),
        ("forkserver", WAITS, "main()", signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_an_interrupted_driver_unwinds_and_leaves_no_process(in_pool, tmp_path, pool, meanwhile, start, ending, status):
    driver = in_pool(pool, INTERRUPTED.format(meanwhile=meanwhile, start=start))
    wait_until((tmp_path / "ready").exists)
    workers = psutil.Process(driver.pid).children(recursive=True)
    assert bool(workers) == (pool != "threads")
    (os.killpg if ending == signal.SIGINT else os.kill)(driver.pid, ending)  # a terminal signals them all
    output = driver.communicate(timeout=30)
    assert driver.returncode == status
    assert ending == signal.SIGKILL or output == ("unwound\n" * 2, "")
    wait_until(lambda: not running(workers), 10)

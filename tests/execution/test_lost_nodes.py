import signal
import time

from support.ray_cluster import wait_until


def attempts(*files):
    return sum(len(file.read_text()) for file in files if file.exists())


def test_work_waits_for_nodes_and_survives_a_killed_worker_and_losing_them_all(program, head, add_node, tmp_path):
    text = """
        with Engine(Compute()) as engine:
            print("joined", flush=True)
            print(*each(engine, gated, map(here, "abc")))
    """
    files = [tmp_path / name for name in "abc"]
    driver = program(text, head.environment)
    assert driver.stdout.readline() == "joined\n"
    for _ in range(2):
        add_node(cpus=1)
    wait_until(lambda: attempts(*files) == 2)
    head.kill_worker()
    wait_until(lambda: attempts(*files) == 3)
    add_node.lose()
    (tmp_path / "go").touch()
    add_node(cpus=1)
    assert driver.output() == "a b c\n"
    assert attempts(*files) == 6


def test_more_lost_nodes_than_the_cap_on_deaths_do_not_end_a_run(program, head, add_node, tmp_path):
    text = """
        from ray_eval.execution.ray_tasks import RayTasks
        RayTasks.most_deaths = 2
        with Engine(Compute()) as engine:
            print("joined", flush=True)
            print(*each(engine, gated, [here("a")]))
    """
    driver = program(text, head.environment)
    assert driver.stdout.readline() == "joined\n"
    for _ in range(3):
        before = attempts(tmp_path / "a")
        add_node(cpus=1)
        wait_until(lambda before=before: attempts(tmp_path / "a") > before, 20)
        head.kill_worker()  # a machine that shuts down ends its workers first, which Ray reports as their crash
        time.sleep(0.3)
        add_node.lose()
    (tmp_path / "go").touch()
    add_node(cpus=1)
    assert driver.output() == "a\n"


def test_lost_parts_are_made_again_once_for_all_and_from_parts_that_were_freed(program, head, add_node, tmp_path):
    text = """
        async def job():
            _, first = await engine.run_keeping(WORK, make, here("first"))
            _, second = await engine.run_keeping(WORK, make, here("second"), *first)
            del first
            print("made", flush=True)
            await until(Path("go").exists)
            return await gather(*(engine.run(WORK, len, ref) for ref in second * 3))

        with Engine(Compute()) as engine:
            print("joined", flush=True)
            print(engine.drive(job()) == [2 * LARGE + 3] * 6)
    """
    driver = program(text, head.environment)
    add_node.after_joining(driver, cpus=1)
    assert driver.stdout.readline() == "made\n"
    add_node.lose()
    add_node(cpus=1)
    (tmp_path / "go").touch()
    printed, log = driver.communicate(timeout=120)  # Ray logs each lost object
    assert printed == "True\n", log
    assert attempts(tmp_path / "first") == attempts(tmp_path / "second") == 2


def test_parts_that_come_out_otherwise_the_second_time_end_the_run(program, head, add_node, tmp_path):
    text = """
        async def job():
            _, [part, _] = await engine.run_keeping(WORK, make_another, here("made"))
            print("made", flush=True)
            await until(Path("go").exists)
            return await engine.run(WORK, len, part)

        with Engine(Compute()) as engine:
            print("joined", flush=True)
            print(failure(lambda: engine.drive(job())))
    """
    driver = program(text, head.environment)
    add_node.after_joining(driver, cpus=1)
    assert driver.stdout.readline() == "made\n"
    add_node.lose()
    add_node(cpus=1)
    (tmp_path / "go").touch()
    assert driver.communicate(timeout=120)[0].startswith("RayEvalError: an input changed")


def test_a_large_result_that_is_lost_before_it_is_fetched_is_computed_again(program, head, add_node, tmp_path):
    text = """
        with Engine(Compute()) as engine:
            print("joined", flush=True)
            print(len(each(engine, gated_and_large, [here("a")])[0]) == LARGE)
    """
    driver = program(text, head.environment, RAY_EVAL_STALL_SECONDS="40")
    add_node.after_joining(driver, cpus=1)
    wait_until((tmp_path / "a").exists)
    [worker] = head.busy_workers()
    driver.send_signal(signal.SIGSTOP)
    (tmp_path / "go").touch()
    wait_until(lambda: not head.busy_workers())
    worker.parent().suspend()  # its node now serves no objects
    driver.send_signal(signal.SIGCONT)
    time.sleep(1)  # for the driver to learn that the task is done
    add_node.lose()
    add_node(cpus=1)
    printed, log = driver.communicate(timeout=120)
    assert (printed, attempts(tmp_path / "a")) == ("True\n", 2), log

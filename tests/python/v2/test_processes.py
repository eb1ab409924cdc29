"""Forks and exits in the midst of calls. A child that hangs is ended by an alarm."""

import textwrap

import pytest

HEAD = """
import os, signal, threading, time, traceback
import numpy as np
import paddle.v2 as paddle

def succeeds_in_child(work):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return os.waitpid(child, 0)[1] == 0

def keep_doing(work):
    has_worked = threading.Event()
    def loop():
        while True:
            work()
            has_worked.set()
    threading.Thread(target=loop, daemon=True).start()
    assert has_worked.wait(60)

paddle.init(use_gpu=False, trainer_count=1)
y = paddle.layer.fc(paddle.layer.data("x", paddle.data_type.dense_vector(256)), 256)
cost = paddle.layer.sum_cost(y)
values, rows = paddle.parameters.create(cost), np.ones((500, 1, 256), np.float32) / 256
"""


@pytest.fixture
def script(paddle, run):
    return lambda body: run("python", "-c", HEAD + textwrap.dedent(body))


def test_a_forked_process_goes_on_with_the_cpu(script):
    printed = script("""
        paddle.init(use_gpu=False, trainer_count=2)
        if os.fork() == 0:
            paddle.utils.run_check()
            paddle.init(use_gpu=False, trainer_count=2)
            paddle.utils.run_check()
        else:
            assert os.wait()[1] == 0
    """)
    assert printed.count("paddle works") == 2


def test_forks_and_an_exit_while_a_daemon_thread_trains(script):
    script("""
        def train():
            trainer = paddle.trainer.SGD(cost, values, paddle.optimizer.Adam())
            trainer.train(lambda: [rows] * 5, 1, lambda event: getattr(event, "cost", None))

        keep_doing(train)
        for _ in range(8):
            time.sleep(0.003)
            assert succeeds_in_child(train)
    """)


def test_a_fork_while_another_thread_has_half_a_batch(script):
    script("""
        inference = paddle.inference.Inference(values, y)
        expected = inference.infer(rows[:2])
        is_half_read = threading.Event()

        def stalling():
            is_half_read.set()
            threading.Event().wait()
            yield

        def child():
            np.testing.assert_equal(inference.infer(rows[:2]), expected)

        batch = [rows[0], [stalling()]]
        threading.Thread(target=inference.infer, args=[batch], daemon=True).start()
        assert is_half_read.wait(60)
        assert succeeds_in_child(child)
    """)


def test_a_reader_may_fork(script):
    script("""
        import multiprocessing

        def reader():
            with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
                yield from pool.imap(np.negative, [rows[:8]] * 4)

        costs = []
        trainer = paddle.trainer.SGD(cost, values, paddle.optimizer.Adam())
        trainer.train(reader, 1, lambda event: costs.append(getattr(event, "cost", None)))
        assert len(list(filter(None, costs))) == 4
    """)


def test_a_forked_process_is_refused_a_gpu(script, device):
    if not device["use_gpu"]:
        pytest.skip("it needs a GPU")
    script(f"""
        paddle.init(**{device})

        def child():
            np.testing.assert_raises_regex(RuntimeError, "spawn", paddle.parameters.create, cost)
            np.testing.assert_raises_regex(RuntimeError, "spawn", paddle.init, **{device})
            paddle.init(trainer_count=1)
            paddle.infer(y, values, rows[:2])

        assert succeeds_in_child(child)
    """)

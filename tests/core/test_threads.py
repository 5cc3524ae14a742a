import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from types import SimpleNamespace

import networkx as nx
import pytest

import nx_planted
from nx_planted._core import bar, monitor, threads
from nx_planted._relax import scs_cone

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this platform")
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


def blas_counts():
    return [blas.num_threads for blas in threads._controller().lib_controllers]


@pytest.fixture
def usual_counts():
    """Give BLAS two threads for the length of a test."""
    libraries = threads._controller().lib_controllers
    before = dict(zip(libraries, blas_counts(), strict=True))
    threads._set_counts(dict.fromkeys(libraries, 2))
    yield blas_counts()
    threads._set_counts(before)


@contextmanager
def held_by_another_thread(context):
    """Yields a function that makes that thread leave the context."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(context.__enter__).result()
        left = []

        def leave():
            if not left:
                left.append(pool.submit(context.__exit__, None, None, None))
            left[0].result()

        try:
            yield leave
        finally:
            leave()


def holds_in_a_child(check):
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)  # so that a child that hangs fails the test
        try:
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def test_the_last_caller_restores_blas_whichever_thread_it_is(usual_counts):
    with held_by_another_thread(threads.single_threaded_blas()) as leave:
        with threads.single_threaded_blas():
            leave()
            assert set(blas_counts()) <= {1}
        assert blas_counts() == usual_counts


def test_a_blas_with_a_setting_for_each_thread_is_restored_by_each(monkeypatch):
    class Mkl(threading.local):
        internal_api, num_threads = "mkl", 4

        def set_num_threads(self, count):
            self.num_threads = count

    mkl, limit = Mkl(), threads._controller().limit
    controller = SimpleNamespace(lib_controllers=[mkl], limit=limit)
    monkeypatch.setattr(threads, "_controller", lambda: controller)
    with held_by_another_thread(threads.single_threaded_blas()):
        with threads.single_threaded_blas():
            assert threads.spread([blas_counts] * 2, 2) == [[1], [1]]
        assert mkl.num_threads == 4


def test_an_error_of_the_second_job_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        threads.spread([int, lambda: 1 / 0], 2)


def test_an_interrupt_ends_the_second_job_at_its_next_step():
    interrupted, workers, answers = threading.Event(), [], []

    def first():
        workers.extend(thread for thread in threading.enumerate() if thread.name == "nx_planted")
        raise KeyboardInterrupt

    def second():
        interrupted.wait()
        answers.append(watch.proceed("step"))

    with pytest.raises(KeyboardInterrupt), monitor.Monitor() as watch:
        threads.spread([first, second], 2)
    interrupted.set()
    for worker in workers:
        worker.join()
    assert answers == [False]


@needs_fork
def test_a_child_forgets_the_calls_of_other_threads(usual_counts):
    with held_by_another_thread(threads.single_threaded_blas()):
        assert holds_in_a_child(lambda: blas_counts() == usual_counts)


@needs_fork
@pytest.mark.parametrize("lock", [threads._lock, bar._LOCK, scs_cone._LOCK, monitor._LOADING_LOCK])
def test_a_fork_waits_for_a_lock_that_another_thread_holds(lock):
    def call():
        with lock:
            return nx_planted.modularity_sdp_communities(nx.karate_club_graph(), progress=True)

    expected = call()
    holding, forking = threading.Event(), threading.Event()
    os.register_at_fork(before=forking.set)

    def hold():
        with lock:
            holding.set()
            forking.wait()

    holder = threading.Thread(target=hold)
    holder.start()
    holding.wait()
    assert holds_in_a_child(lambda: call() == expected)
    holder.join()


@needs_fork
def test_a_child_can_read_a_property_that_another_thread_was_computing(monkeypatch):
    computing, forked = threading.Event(), threading.Event()

    class Lazy:
        @cached_property
        def value(self):
            if not computing.is_set():
                computing.set()
                forked.wait()
            return True

    monkeypatch.setattr(threads, "Lazy", Lazy, raising=False)
    reader = threading.Thread(target=lambda: Lazy().value)
    reader.start()
    computing.wait()
    works = holds_in_a_child(lambda: Lazy().value)
    forked.set()
    reader.join()
    assert works

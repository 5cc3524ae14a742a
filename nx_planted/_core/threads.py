"""Using several cores without letting the number of cores decide the answer."""

# scikit-learn is imported on first use. If the main thread has ended, that needs this loaded.
import concurrent.futures.thread  # noqa: F401
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache, partial
from typing import TypeVar

import scipy.linalg  # noqa: F401 - loads SciPy's BLAS before the controller looks for it
from threadpoolctl import LibController, ThreadpoolController

from nx_planted._core.forks import after_fork, fork_safe

Result = TypeVar("Result")
ThreadCounts = dict[LibController, int]

# The threads inside `single_threaded_blas`, once for each entry, and what the last must restore.
_lock = fork_safe(threading.RLock())
_callers: list[int] = []
_shared_counts: ThreadCounts = {}


def in_background(job: Callable[[], Result]) -> Future[Result]:
    """Start a job on a thread of its own, or run it now if no thread can be had."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            with single_threaded_blas():
                result = job()
            outcome.set_result(result)
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=run, name="nx_planted").start()
    except RuntimeError:  # the process is out of threads, or its main thread has ended
        outcome.set_result(job())
    return outcome


def spread(jobs: Sequence[Callable[[], Result]], workers: int) -> list[Result]:
    """The results of independent jobs, of which so many run at a time.

    Ctrl-C does not wait for the other threads: it cancels the monitor, which ends their jobs at
    the next step.
    """
    waiting, results = deque(enumerate(jobs)), {}

    def work(index: int, job: Callable[[], Result]) -> None:
        while True:
            results[index] = job()
            try:
                index, job = waiting.popleft()
            except IndexError:
                return

    own, *others = [waiting.popleft() for _ in range(min(workers, len(jobs)))]
    helpers = [in_background(partial(work, *first)) for first in others]
    work(*own)
    for helper in helpers:
        helper.result()
    return [results[index] for index in range(len(jobs))]


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread, which repeats exactly and is faster on thin matrices.

    Where the setting belongs to the process, only the last of several callers restores it.
    """
    own_counts: ThreadCounts = {}
    with _lock:
        _callers.append(threading.get_ident())
    try:
        with _lock:
            counts = {blas: blas.num_threads for blas in _controller().lib_controllers}
            _set_counts({blas: 1 for blas, count in counts.items() if count != 1})
            for blas, count in counts.items():
                if blas.num_threads != count:  # another thread's `limit` block can overrule us
                    (own_counts if _is_per_thread(blas) else _shared_counts)[blas] = count
        yield
    finally:
        with _lock:
            _callers.remove(threading.get_ident())
            _set_counts(own_counts)
            _restore_if_idle()


def _is_per_thread(blas: LibController) -> bool:
    kind = blas.internal_api
    return kind == "mkl" or (kind == "openblas" and blas.threading_layer == "openmp")


def _restore_if_idle() -> None:
    if not _callers:
        _set_counts(_shared_counts)
        _shared_counts.clear()


def _set_counts(counts: ThreadCounts) -> None:
    if not counts:
        return
    for blas, count in counts.items():
        blas.set_num_threads(count)
    # threadpoolctl now ignores other threads, until this one leaves a `limit` block.
    with _controller().limit():
        pass


def _forget_other_threads() -> None:
    _callers[:] = [caller for caller in _callers if caller == threading.get_ident()]
    _restore_if_idle()


after_fork(_forget_other_threads)


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")

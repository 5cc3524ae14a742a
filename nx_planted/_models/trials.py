"""Running random trials on threads that end with the call."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from nx_planted._core.arrays import Floats
from nx_planted._core.run import Run


def run_trials(
    trial: Callable[[Run], Floats | None], count: int, workers: int, run: Run
) -> list[Floats]:
    """The results of those of `count` trials that finish in time, which the others mark by None.

    Each has a generator of its own, so only the order of the results depends on the threads.
    """
    entropy, numbers, lock = int(run.rng.integers(2**63)), iter(range(count)), threading.Lock()
    results = []

    def work() -> None:
        try:
            while run.monitor.proceed("trials"):
                with lock:
                    number = next(numbers, None)
                if number is None:
                    break
                result = trial(Run(np.random.default_rng([entropy, number]), run.monitor))
                if result is not None:
                    results.append(result)
        except BaseException:
            run.monitor.cancel()
            raise

    workers = min(workers, count)
    if workers == 1:
        work()
        return results
    with ThreadPoolExecutor(workers - 1) as pool:
        try:
            helpers = [pool.submit(work) for _ in range(workers - 1)]
            work()
            for helper in helpers:
                helper.result()
        except BaseException:
            run.monitor.cancel()  # leaving the pool waits for its threads, so stop them first
            raise
    return results

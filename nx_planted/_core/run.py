"""What one call carries along beside its problem."""

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from nx_planted._core.monitor import Monitor
from nx_planted._core.threads import in_background, spread

First = TypeVar("First")
Second = TypeVar("Second")

# A search has two streams of work, and few machines have fewer cores.
DEFAULT_WORKERS = 2

# Below this many nodes and entries, passing the GIL back and forth costs more than it gains.
PARALLEL_SIZE = 6_000

# From this many, a kernel that makes many passes takes over a tenth of a second. It is then watched
# at these intervals.
WATCHED_SIZE, WATCH_SECONDS = 1_000_000, 0.05


@dataclass(frozen=True)
class Run:
    """A call's source of random choices, the monitor that says when to stop, and its threads."""

    rng: np.random.Generator
    monitor: Monitor
    workers: int = DEFAULT_WORKERS

    def fork(self, workers: int | None = None) -> "Run":
        """The same run with an independent generator, for a job that may go to another thread."""
        return Run(self.rng.spawn(1)[0], self.monitor, workers or self.workers)

    def each(self, jobs: Sequence[Callable[[], First]], size: int) -> list[First]:
        """Run independent jobs on a graph of this size, side by side where that pays."""
        if size < PARALLEL_SIZE or min(self.workers, len(jobs)) < 2:
            return [job() for job in jobs]
        return spread(jobs, self.workers)

    def both(
        self, first: Callable[[], First], second: Callable[[], Second], size: int
    ) -> tuple[First, Second]:
        """`each`, for two jobs of different kinds."""
        results: list[Any] = self.each([first, second], size)
        return results[0], results[1]

    def watch(self, stage: str, job: Callable[[], First], size: int) -> First:
        """Run compiled code, while this thread takes Ctrl-C and sets `Monitor.must_stop`."""
        if size < WATCHED_SIZE:
            return job()
        outcome = in_background(job)
        while not wait([outcome], WATCH_SECONDS).done:
            self.monitor.proceed(stage)
        return outcome.result()

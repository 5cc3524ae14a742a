"""The clock and the progress bar of one call."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Self

import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from nx_planted._core import bar
from nx_planted._core.arguments import check_flag, check_number
from nx_planted._core.arrays import Integers
from nx_planted._core.forks import fork_safe

# Unless it is forced, the bar appears only on work that outlasts this many seconds.
BAR_DELAY = 1.0

# Matrix entries for one call of a kernel: about a tenth of a second.
BATCH_SIZE = 4_000_000

_LOADING_LOCK = fork_safe(global_compiler_lock)

# The seconds spent in `loading_code`, and when the present stay began: infinity if there is none.
_loading = 0.0, math.inf


@contextmanager
def loading_code() -> Iterator[None]:
    """Compile or import on first use. No time limit runs meanwhile, and forks wait."""
    global _loading
    with _LOADING_LOCK:
        spent, since = _loading
        is_outermost = since == math.inf
        try:
            if is_outermost:
                _loading = spent, perf_counter()
            yield
        finally:
            if is_outermost:
                _loading = _loading_seconds(perf_counter()), math.inf


def _loading_seconds(now: float) -> float:
    spent, since = _loading
    return spent + max(now - since, 0.0)


class Monitor:
    """Tells long loops when to stop, and shows that they run. Use it in a `with` block."""

    def __init__(self, time_limit: float | None = None, progress: bool | None = None) -> None:
        self._start = perf_counter()
        self._loading_before = _loading_seconds(self._start)
        self._limit = math.inf if time_limit is None else check_number("time_limit", time_limit)
        if progress is None:
            self._bar_after = BAR_DELAY if bar.can_draw() and bar.is_watched() else math.inf
        else:
            self._bar_after = 0 if check_flag("progress", progress) and bar.can_draw() else math.inf
        self._bar = bar.Bar()
        self.timed_out = False
        self.must_stop = np.zeros(1, np.bool_)  # for the kernels, which cannot ask `proceed`

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        self._bar.close()

    @property
    def seconds(self) -> float:
        """Seconds since the call began, compiling included."""
        return perf_counter() - self._start

    @property
    def remaining(self) -> float:
        """Seconds left, infinite without a limit."""
        return max(self._limit - self._charged(perf_counter()), 0.0)

    def cancel(self) -> None:
        """Stop the loops of every thread at their next step."""
        self._limit, self.must_stop[0] = 0.0, True

    def proceed(self, stage: str) -> bool:
        """Count one step of `stage`, and say whether there is time to take it."""
        if self._limit == self._bar_after == math.inf:  # the usual case, in the innermost loops
            return True
        now = perf_counter()
        if self._charged(now) >= self._limit:
            self.timed_out = self.must_stop[0] = True
        elif now - self._start >= self._bar_after:
            self._bar.advance(stage)
        return not self.timed_out

    def batches(self, stage: str, order: Integers, size: int) -> Iterator[Integers]:
        """Cut a pass over a graph of this size into steps, for as long as there is time."""
        step = len(order) // (1 + size // BATCH_SIZE) + 1
        for start in range(0, len(order), step):
            if self.proceed(stage):
                yield order[start : start + step]

    def _charged(self, now: float) -> float:
        """The seconds that count against the limit."""
        return max(now - self._start - (_loading_seconds(now) - self._loading_before), 0.0)

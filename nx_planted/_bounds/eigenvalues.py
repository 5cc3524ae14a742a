"""Upper bounds on the shift t that makes a symmetric S + t I positive semidefinite."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy import linalg

from nx_planted._core.arrays import Floats
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run

EPSILON = float(np.finfo(np.float64).eps)

# Columns factored between two looks at the clock; wider panels fall out of the cache. Smaller
# matrices are factored regardless of the time limit, so that a call that runs out of time still
# reports its best bound.
PANEL = 128
ALWAYS_FACTORED = 2_000

# Lanczos steps between two evaluations of the bound: this many, or this share of those so far.
STRIDE, STRIDE_SHARE = 5, 0.05


def cholesky_ceiling(
    matrix: Floats, estimate: float, margin: float, insist: bool, monitor: Monitor
) -> float:
    """The shift, proved by factoring the lower triangle. It is tried at `estimate` plus `margin`.

    If that fails it is infinite, unless we `insist` on widening the margin and time allows.
    """
    sizes = np.abs(matrix.diagonal(), dtype=np.float64)
    failed, margin = 0.0, max(margin, EPSILON * float(sizes.max()), 1e-30)
    while not _is_positive_definite(matrix, estimate + margin, monitor):
        if not insist or not math.isfinite(margin) or _must_stop(matrix, monitor):
            return math.inf
        failed, margin = margin, 8 * margin
    if failed:
        for _ in range(2):
            middle = math.sqrt(failed * margin)
            is_enough = _is_positive_definite(matrix, estimate + middle, monitor)
            failed, margin = (failed, middle) if is_enough else (middle, margin)
    # A factorisation that succeeds is exact for a matrix within (n + 2) eps trace.
    trace = float(sizes.sum()) + len(matrix) * abs(estimate + margin)
    return estimate + margin + (len(matrix) + 2) * EPSILON * trace


def _is_positive_definite(matrix: Floats, shift: float, monitor: Monitor) -> bool:
    """Whether the Cholesky factorisation of `matrix + shift I` succeeds in float64, in time."""
    n = len(matrix)
    factor = np.empty((n, n))
    for start in range(0, n, PANEL):
        if _must_stop(matrix, monitor):
            return False
        end = min(start + PANEL, n)
        panel = matrix[start:, start:end] - factor[start:, :start] @ factor[start:end, :start].T
        corner = panel[: end - start] + shift * np.eye(end - start)
        corner, failure = linalg.lapack.dpotrf(corner, lower=True)
        if failure or not np.isfinite(corner[-1, -1]):
            return False
        if end < n:
            below = linalg.blas.dtrsm(1.0, corner, panel[end - start :].T, lower=True)
            factor[end:, start:end] = below.T
    return True


def _must_stop(matrix: Floats, monitor: Monitor) -> bool:
    return not monitor.proceed("bound") and len(matrix) > ALWAYS_FACTORED


def lanczos_brackets(
    apply: Callable[[Floats], Floats],
    n: int,
    steps: int,
    miss_chance: float,
    run: Run,
) -> Iterator[tuple[float, float]]:
    """Narrowing lower and upper bounds on minus the least eigenvalue of an operator S <= I.

    Lanczos sees the top of the PSD operator I - S from below. Kuczynski and Wozniakowski: after
    q steps from a random start it is short by a share e with a chance of at most
    1.648 sqrt(n) exp(-(2q - 1) sqrt(e)). The upper bounds all hold but for `miss_chance`.
    """
    exponent = math.log(1.648 * math.sqrt(n) * (steps // STRIDE + 1) / miss_chance)
    vector, previous = run.rng.standard_normal(n), np.zeros(n)
    vector /= np.linalg.norm(vector)
    diagonal, below = [], [0.0]
    evaluated = 0
    for step in range(1, steps + 1):
        if not run.monitor.proceed("bound"):
            return
        image = apply(vector) - below[-1] * previous
        diagonal.append(float(vector @ image))
        image -= diagonal[-1] * vector
        below.append(float(np.linalg.norm(image)))
        if step - evaluated >= max(STRIDE, STRIDE_SHARE * step) or step == steps or not below[-1]:
            evaluated = step
            ritz = linalg.eigvalsh_tridiagonal(diagonal, below[1:-1], "i", (0, 0))
            seen = 1 - float(ritz[0])
            short = (exponent / (2 * step - 1)) ** 2 if below[-1] else 0.0
            yield seen - 1, seen / (1 - short) - 1 + 1e-10 if short < 1 else math.inf
        if below[-1] == 0:
            return
        vector, previous = image / below[-1], vector

"""Checks of scalar arguments. Each returns the plain Python value."""

import math
import random
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Integral, Real

import joblib
import networkx as nx
import numpy as np

from nx_planted._core.errors import InvalidInputError

Seed = int | np.integer | random.Random | np.random.RandomState | np.random.Generator | None

# Counts end up in NumPy's integers and in floats.
MAX_INTEGER = 2**63 - 1


def check_integer(name: str, value: object, low: int, high: float = math.inf) -> int:
    """Accept an integer from `low` to `high`; a bool or a whole float is not one."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        if low <= int(value) <= min(high, MAX_INTEGER):
            return int(value)
        if int(value) > MAX_INTEGER:
            high = min(high, MAX_INTEGER)
    raise _refusal(name, f"an integer {_span(low, high)}", value)


def check_number(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """Accept a real number from `low` to `high` that is finite as a float."""
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        with suppress(OverflowError, ValueError):  # beyond float64, or a signalling NaN
            if math.isfinite(number := float(value)) and low <= number <= high:
                return number
    raise _refusal(name, f"a finite number {_span(low, high)}", value)


def check_choice(name: str, value: object, choices: Sequence[str]) -> str:
    """Accept one of the strings in `choices`."""
    if isinstance(value, str) and value in choices:
        return value
    listed = ", ".join(map(repr, choices))
    raise _refusal(name, f"one of {listed}", value)


def check_flag(name: str, value: object) -> bool:
    """Accept True or False, so that the string "False" is not read as true."""
    if isinstance(value, bool | np.bool_ | Integral) and value in (0, 1):
        return bool(value)
    raise _refusal(name, "True or False", value)


def check_optional_flag(name: str, value: object) -> bool | None:
    """Accept None too."""
    return None if value is None else check_flag(name, value)


def check_jobs(n_jobs: object) -> int | None:
    """The number of threads. As in joblib, -1 is every core and -2 all but one."""
    if n_jobs is None:
        return None
    if not (count := check_integer("n_jobs", n_jobs, -(2**31))):
        raise InvalidInputError("n_jobs must not be 0; -1 uses every core")
    return count if count > 0 else max(joblib.cpu_count() + 1 + count, 1)


def check_clusters(
    n: int, num_clusters: object, cluster_size: object, least: int = 1
) -> tuple[int, int]:
    """Accept at least `least` clusters of a size at which they fit in `n` nodes."""
    count = check_integer("num_clusters", num_clusters, least)
    size = check_integer("cluster_size", cluster_size, 1)
    if count * size > n:
        raise InvalidInputError(
            f"num_clusters={count} clusters of cluster_size={size} do not fit in {n} nodes"
        )
    return count, size


def check_size(method: str, n: int, limit: int, bytes_per_pair: float, instead: str) -> None:
    """Refuse a graph of more than `limit` nodes, before anything is allocated for it."""
    check_memory(method, n, limit, "nodes", bytes_per_pair * n * n, instead)


def check_memory(
    method: str, count: int, limit: int, counted: str, needed_bytes: float, instead: str
) -> None:
    """Refuse a `count` of whatever is `counted` above `limit`, and name the memory it needs."""
    if count > limit:
        raise InvalidInputError(
            f"method={method!r} takes at most {limit:,} {counted}; {count:,} would need about "
            f"{needed_bytes / 1e9:,.1f} GB of memory. Use method={instead!r}."
        )


def make_generator(seed: Seed) -> np.random.Generator:
    """Start a private generator with one draw from whatever NetworkX accepts as a seed."""
    try:
        source = nx.utils.create_py_random_state(int(seed) if isinstance(seed, Integral) else seed)
    except ValueError:
        raise _refusal("seed", "an integer, a random generator or None", seed) from None
    return np.random.default_rng(int(source.random() * 2**53))


def _refusal(name: str, expected: str, value: object) -> InvalidInputError:
    try:
        shown = repr(value)
    except ValueError:  # Python refuses to print an integer of thousands of digits
        shown = "a number too long to print"
    return InvalidInputError(f"{name} must be {expected}, got {shown}")


def _span(low: float, high: float) -> str:
    return f"of at least {low}" if high == math.inf else f"from {low} to {high}"

"""Edge weights: their checks, and a scale on which their unit no longer shows."""

import math
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from numbers import Real

import numpy as np

from nx_planted._core.arrays import Floats, Integers
from nx_planted._core.errors import InvalidInputError

EdgeAt = Callable[[int], tuple[Hashable, Hashable]]

_NUMBERS = (Real, Decimal, np.bool_)


def edge_finder(
    rows: Sequence[Hashable], columns: Sequence[Hashable], indptr: Integers, indices: Integers
) -> EdgeAt:
    """The function that names the edge of an entry of a CSR matrix with these nodes."""
    return lambda at: (rows[int(np.searchsorted(indptr, at, "right")) - 1], columns[indices[at]])


def is_number(value: object) -> bool:
    """Whether it is a real number of any type."""
    return isinstance(value, _NUMBERS)


def as_floats(weights: list, edge_at: EdgeAt) -> Floats:
    """Convert attribute values to float64, refusing the strings that `float` would parse."""
    if not all(issubclass(kind, _NUMBERS) for kind in set(map(type, weights))):
        at = next(i for i, weight in enumerate(weights) if not is_number(weight))
        raise TypeError(f"edge {edge_at(at)!r} has weight {weights[at]!r}, which is not a number")
    try:
        return np.array(weights, dtype=np.float64)
    except OverflowError:
        at = max(range(len(weights)), key=lambda i: abs(weights[i]))
        raise InvalidInputError(f"edge {edge_at(at)!r} has a weight beyond float64") from None


def normalize(weights: Floats, edge_at: EdgeAt, allow_signed: bool) -> float:
    """Check the weights, divide them in place by the largest in size, and return that unit."""
    lowest, highest = float(weights.min(initial=math.inf)), float(weights.max(initial=-math.inf))
    floor = -np.finfo(np.float64).max if allow_signed else 0
    if not (lowest >= floor and highest < math.inf):
        at = int(np.flatnonzero(~(np.isfinite(weights) & (weights >= floor)))[0])
        rule = "weights must be finite"
        if np.isfinite(weights[at]):
            rule = "this function has no meaning for negative weights"
        raise InvalidInputError(f"edge {edge_at(at)!r} has weight {weights[at]}; {rule}")
    unit = max(highest, -lowest, 0) or 1.0
    weights /= unit
    if lowest < highest:
        weights[:] = drop_last_bits(weights)
    return unit


def drop_last_bits(values: Floats) -> Floats:
    """Round to 45 bits, so that the rounding error of a change of unit breaks no tie."""
    spread = values * (2**8 + 1)  # Veltkamp's splitting, which drops 8 of the 53 bits
    return spread - (spread - values)

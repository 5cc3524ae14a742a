"""The result of a hypothesis test."""

from typing import NamedTuple


class Significance(NamedTuple):
    """A test's statistic, and the chance of one as extreme under the null model, or a bound on it."""

    statistic: float
    pvalue: float

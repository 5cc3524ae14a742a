"""The result of a hypothesis test."""

from typing import NamedTuple


class Significance(NamedTuple):
    """A test's statistic, and at least the chance of one as extreme under the null model."""

    statistic: float
    pvalue: float

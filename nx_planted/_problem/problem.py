"""An objective, with what a partition must satisfy."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from nx_planted._core.arrays import Flags, Integers, Labels
from nx_planted._core.labels import components, count_of, members_of, renumber, singletons
from nx_planted._problem.bound import Bound
from nx_planted._problem.objective import Objective, is_bar
from nx_planted._problem.sizes import Sizes


@dataclass(frozen=True)
class Problem:
    """Maximise `objective` over the partitions into exactly `k` sets, or over all if k is None.

    A feasible partition also keeps to the `sizes`, and to the objective's bars.
    """

    objective: Objective
    k: int | None = None
    sizes: Sizes | None = None

    def __len__(self) -> int:
        return len(self.objective)

    @property
    def offset(self) -> float:
        """The largest t for which Y - t J is positive semidefinite for every feasible partition."""
        return 1 / self.k if self.k else 0.0

    @property
    def is_restricted(self) -> bool:
        """Whether anything but their number is asked of the communities."""
        return self.sizes is not None or self.objective.has_bars

    @property
    def is_separable(self) -> bool:
        """Whether a community can always be cut, at no loss, where no positive link crosses."""
        return not (self.k or self.objective.has_attraction or self._least_size > 1)

    @property
    def limits(self) -> Sizes:
        """The `sizes`, or if there are none those that every partition meets."""
        return self.sizes or Sizes(np.ones(len(self), np.int64), 1, len(self))

    def unconstrained(self) -> "Problem":
        """The same objective, bars included, over partitions of any number and sizes."""
        return Problem(self.objective)

    def scaled(self, factor: float) -> "Problem":
        """The same problem under `factor` times the penalty."""
        return replace(self, objective=self.objective.scaled(factor))

    def admits(self, labels: Labels) -> bool:
        """Whether the partition, whose labels have no gaps, is feasible."""
        if self.k not in (None, count_of(labels)):
            return False
        if self.sizes and not self.sizes.allow(self.sizes.of(labels)):
            return False
        return not self.objective.has_bars or not is_bar(self.objective.inside(labels).min())

    def best(self, partitions: Iterable[Labels]) -> Labels:
        """The partition of the highest value, the first among equals. Feasible ones come first."""
        first, *others = partitions
        if not others:
            return first
        return max(first, *others, key=lambda x: (self.admits(x), self.objective.value(x)))

    def priced_value(self, labels: Labels) -> float:
        """The value of a partition into k sets, less the price of the sizes that it breaks."""
        value, sizes = self.objective.value(labels), self.sizes
        if not sizes:
            return value
        breaches = sizes.breaches(labels)
        return value - 2 * sizes.price * float(breaches @ breaches)  # a move's gain counts twice

    def bound(self, value: float, miss_chance: float = 0.0) -> Bound:
        """`value` as a bound that covers this problem's partitions."""
        return Bound(float(value), self.k, miss_chance)

    def evident_optimum(self) -> Labels | None:
        """The answer, if only one partition is feasible or nothing draws any two nodes together."""
        if self.k == 1:
            return np.zeros(len(self), np.int32)
        if self.k == len(self) or (self.is_separable and not self.objective.positive_links.nnz):
            return singletons(len(self))
        return None

    def pieces(self) -> list[Integers]:
        """Sets of nodes that are problems of their own, largest first."""
        labels: Labels = np.zeros(len(self), np.int32)
        if self.is_separable:
            labels = components(self.objective.links)
        return sorted(members_of(labels), key=len, reverse=True)

    def tidy(self, labels: Labels) -> Labels:
        """Settle what the objective leaves open, at no loss.

        With k free, communities are cut into their connected parts. With k given, the nodes
        that cost nothing anywhere join the largest community, as far as that empties none.
        """
        objective = self.objective
        if self.is_separable:
            return components(objective.positive_links, labels)
        is_weightless = (objective.degrees == 0) & ~objective.weights.any(axis=1)
        if self.k:
            gathered = self._gathered(labels, is_weightless) if is_weightless.any() else labels
            return gathered if self.admits(gathered) else labels
        alone = renumber(np.where(is_weightless, len(self) + singletons(len(self)), labels))[0]
        labels = self._cut_where_free(labels, alone)
        return self._cut_where_free(labels, components(objective.positive_links, labels))

    @property
    def _least_size(self) -> int:
        return self.sizes.least if self.sizes else 1

    def _gathered(self, labels: Labels, is_weightless: Flags) -> Labels:
        sizes = np.bincount(labels[~is_weightless], minlength=self.k or 0)
        vacant, labels = np.flatnonzero(sizes == 0), labels.copy()
        labels[is_weightless] = sizes.argmax()
        labels[np.flatnonzero(is_weightless)[: len(vacant)]] = vacant
        return labels

    def _cut_where_free(self, labels: Labels, parts: Labels) -> Labels:
        """Cut each community into its `parts`, unless that loses or leaves one too small."""
        value_of = self.objective.node_values
        is_cut = np.bincount(labels, value_of(parts) - value_of(labels)) >= 0
        if self.sizes:
            is_small = self.sizes.of(parts) < self.sizes.least
            is_cut[labels[is_small[parts]]] = False
        return renumber(np.where(is_cut[labels], len(self) + parts, labels))[0]

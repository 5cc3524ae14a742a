"""Choosing the penalty, the degree correction and the number of communities from the graph."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nx_planted.arrays import Labels
from nx_planted.inputs.network import Network
from nx_planted.labels import components, count_of, singletons
from nx_planted.models.bethe import count_communities
from nx_planted.models.description import Description
from nx_planted.models.edges import Edges
from nx_planted.multilevel.cycle import cycle
from nx_planted.multilevel.search import Search
from nx_planted.objective import Objective, make_objective
from nx_planted.runtime.monitor import Monitor
from nx_planted.runtime.threads import both

# The ladder comes down by this factor to its lowest resolution, and is then searched more
# finely, by each of these factors in turn, on both sides of its best rung.
RUNG = 4
LOWEST_RESOLUTION = 1 / 4
FINER_RUNGS = 2, 2**0.5


@dataclass(frozen=True)
class Model:
    """The arguments of `make_objective`, and the number of communities if it is fixed.

    A chosen model also has the rough fit that it was judged by, and the nats which that saved.
    """

    resolution: float
    degree_corrected: bool
    k: int | None
    fit: Labels | None = None
    savings: float = 0.0


def choose_model(
    network: Network,
    k: int | None,
    degree_corrected: bool | None,
    rng: np.random.Generator,
    monitor: Monitor,
) -> Model:
    """The model with the shortest description, among those that the arguments leave open."""
    links = network.links
    if not links.nnz or k in (1, len(network)):
        return Model(1.0, bool(degree_corrected), k)
    pieces = np.zeros(len(network), np.int32) if k else components(links)
    description = Description(Edges.of(links), pieces)

    def fit(corrected: bool, rng: np.random.Generator) -> Model:
        search = Search(make_objective(network, 1, corrected), k, rng, monitor)
        return (_fit_counted if k else _fit_ladder)(search, corrected, description)

    jobs = [partial(fit, corrected, rng.spawn(1)[0]) for corrected in (False, True)]
    models = (
        both(jobs[0], jobs[1], links.nnz)
        if degree_corrected is None
        else [jobs[degree_corrected]()]
    )
    best = max(models, key=lambda model: model.savings)
    if k or best.savings > 0:
        return best

    # Description length gives up on sparse graphs well before the spectrum does.
    largest = np.flatnonzero(pieces == np.bincount(pieces).argmax())
    count = count_communities(links[largest][:, largest].sign(), rng, monitor)
    corrected = (
        description.prefers_degree_correction if degree_corrected is None else degree_corrected
    )
    return Model(1.0, corrected, count) if count > 1 else Model(0.0, corrected, None, pieces)


def _fit_ladder(search: Search, corrected: bool, description: Description) -> Model:
    """Fit resolutions from high to low, each from the partition of its neighbour."""

    def fit(resolution: float, start: Labels | None) -> Model:
        objective = search.objective.scaled(resolution)
        start = singletons(len(objective)) if start is None else start
        labels = cycle(objective, start, None, search.rng, search.monitor)
        return Model(resolution, corrected, None, labels, description.savings(labels, corrected))

    resolution = float(RUNG ** round(math.log(len(search.objective) / 4, RUNG)))
    rungs = [fit(resolution, None)]
    while (resolution := resolution / RUNG) >= LOWEST_RESOLUTION and not search.monitor.timed_out:
        rungs.append(fit(resolution, rungs[-1].fit))
    for factor in FINER_RUNGS:
        best = _best_rung(rungs)
        if search.monitor.timed_out:
            break
        rungs += [fit(best.resolution * step, best.fit) for step in (factor, 1 / factor)]
    return _best_rung(rungs)


def _best_rung(rungs: list[Model]) -> Model:
    """The rung that saves most; of several that agree, the middle one, which is the safest."""
    rungs = [rung for rung in rungs if rung.savings] or rungs  # the others split nothing
    most = max(rung.savings for rung in rungs)
    tied = [rung for rung in rungs if math.isclose(rung.savings, most)]
    return sorted(tied, key=lambda rung: rung.resolution)[len(tied) // 2]


def _fit_counted(search: Search, corrected: bool, description: Description) -> Model:
    """Fit k communities, and fit again under the penalty that their likelihood implies."""
    labels = search.from_finer()
    resolution = _likelihood_resolution(search.objective, labels)
    labels = replace(search, objective=search.objective.scaled(resolution)).polish(labels)
    return Model(resolution, corrected, search.k, labels, description.savings(labels, corrected))


def _likelihood_resolution(objective: Objective, labels: Labels) -> float:
    """The logarithmic mean of the densities inside and between, relative to the overall one."""
    inside = float(objective.inside(labels).sum()) + objective.loops
    expected = inside - objective.value(labels)
    between = max(1 - inside, 1 / len(objective.data))  # at least half an edge
    if not 0 < expected < 1 - between:
        return 1.0
    dense, thin = (1 - between) / expected, between / (1 - expected)
    return (dense - thin) / math.log(dense / thin) if dense > 1.001 * thin else 1.0

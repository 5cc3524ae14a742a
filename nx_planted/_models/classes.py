"""Every node's likeliest class when some are known, and the model that these classes imply."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.labels import count_of
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._inputs.network import Network
from nx_planted._models.beliefs import propagate
from nx_planted._models.cleaning import cleaned
from nx_planted._models.edges import Edges
from nx_planted._models.mean_field import settle
from nx_planted._models.misfit import has_excess_triangles, has_uneven_links
from nx_planted._models.model import Model
from nx_planted._models.neighbors import Wedges
from nx_planted._models.poisson import potentials
from nx_planted._problem.null_models import make_objective

# Belief propagation gets so many sweeps, if it passes at most so many messages in each.
BELIEF_SWEEPS, MOST_MESSAGES = 30, 30_000_000

# With less than this share of the edges between classes there is little for it to mend, and the
# graph may be a tree or a grid, on which its borders drift.
LEAST_CUT = 0.05

# Below the detection threshold its beliefs fade to the classes' sizes. They are used only if they
# expect to be right on this share of the nodes more than a guess of the largest class.
LEAST_INFORMATION = 0.1


def class_beliefs(network: Network, known: Labels, run: Run) -> Floats:
    """Each node's chance of each class. `known` has every class, and -1 where none is given."""
    links = (network if network.is_signed else cleaned(network)).links
    pieces, nodes = network.components, np.flatnonzero(known >= 0)
    is_reached = np.isin(pieces, pieces[nodes])
    is_plain = not network.is_signed and network.is_top is None
    if is_reached.all():
        return _infer(links, pieces, known, is_plain, run)
    # Of a component without a known node, the graph says nothing but that it holds together.
    links = links[is_reached][:, is_reached]
    reached = _infer(links, pieces[is_reached], known[is_reached], is_plain, run)
    beliefs = np.tile(reached.mean(axis=0), (len(known), 1))
    beliefs[is_reached] = reached
    return beliefs


def implied_model(
    network: Network, classes: Labels, degree_corrected: bool, k: int | None
) -> Model:
    """The model whose objective is the likelihood of the densities within and between classes."""
    pieces, resolution = np.zeros(len(network), np.int32), 1.0
    objective = make_objective(network, 1, degree_corrected)
    inside = float(objective.inside(classes).sum()) + objective.loops
    expected = inside - objective.value(classes)
    between = max(1 - inside, 1 / objective.size)
    if not network.is_signed and 0 < expected < 1 - between:
        dense, thin = (1 - between) / expected, between / (1 - expected)
        resolution = (dense - thin) / np.log(dense / thin) if dense > 1.001 * thin else 1.0
    return Model.of(pieces, resolution, degree_corrected, k, classes)


def _infer(
    links: sparse.csr_array, pieces: Labels, known: Labels, is_plain: bool, run: Run
) -> Floats:
    """Spread the known classes, and then let the block model decide."""
    monitor, count = run.monitor, count_of(known)
    beliefs = settle(links, known, _first_beliefs(links, pieces, known, monitor), monitor)
    if not (is_plain and 0 < links.nnz * count <= MOST_MESSAGES and monitor.proceed("classes")):
        return beliefs
    # In the mean field a node hears its own echo, which freezes errors in on a sparse graph.
    # Belief propagation leaves the echo out, but it knows the classes only from its start.
    edges, classes = Edges.of(links), beliefs.argmax(axis=1).astype(np.int32)
    if not _looks_planted(links, edges, classes, run):
        return beliefs
    propagated = propagate(edges, classes, count, True, run, BELIEF_SWEEPS).astype(np.float32)
    information = propagated.max(axis=1).mean() - propagated.mean(axis=0).max()
    if monitor.timed_out or information < LEAST_INFORMATION:
        return beliefs
    return settle(links, known, propagated, monitor)


def _looks_planted(links: sparse.csr_array, edges: Edges, classes: Labels, run: Run) -> bool:
    """Whether the planted model explains the graph with these classes, and leaves them in doubt."""
    if (classes[edges.first] != classes[edges.second]).mean() < LEAST_CUT:
        return False
    whole = np.zeros(len(classes), np.int32)
    has_triangles = has_excess_triangles(edges, whole, classes, Wedges.draw(links, whole, run.rng))
    return not (has_triangles | has_uneven_links(edges, whole, classes))[0]


def _first_beliefs(
    links: sparse.csr_array, pieces: Labels, known: Labels, monitor: Monitor
) -> Floats:
    """The squares of the positive potentials, or where there are none the nearest known class."""
    beliefs = np.maximum(potentials(links, pieces, known, monitor), 0) ** 2
    blank, nodes = np.flatnonzero(~beliefs.any(axis=1)), np.flatnonzero(known >= 0)
    if len(blank):
        paths = {"return_predecessors": True, "unweighted": True, "min_only": True}
        nearest = dijkstra(abs(links), indices=nodes, **paths)[2]
        # Opposite arcs that cancel join a component, but leave no path to a known node.
        beliefs[blank, known[np.where(nearest < 0, nodes[0], nearest)[blank]]] = 1
    return (beliefs / beliefs.sum(axis=1, keepdims=True)).astype(np.float32)

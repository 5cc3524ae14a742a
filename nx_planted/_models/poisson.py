"""Poisson learning: each class's known nodes as the sources of a potential on the graph.

It is the method of Calder, Cook, Thorpe and Slepcev (arXiv:2006.11184), with a leak at each node.
"""

import numpy as np
from scipy import sparse

from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.labels import count_of
from nx_planted._core.monitor import Monitor

# Conjugate gradients end when the residual has shrunk by this factor. Only the largest potential
# at each node matters, so that is soon.
TOLERANCE = 1e-3

# Their steps cover this many entries of the graph for all classes together, within the range.
WORK = 2e9
LEAST_STEPS, MOST_STEPS = 20, 1_000


def potentials(links: sparse.csr_array, pieces: Labels, known: Labels, monitor: Monitor) -> Floats:
    """Solve ((1 + leak) D - A) U = sources, with a column for each class.

    `known` is -1 where the class is not, and `pieces` are the components. The leak is the share of
    known nodes, so that a random walk lasts about until it would meet one.
    """
    diagonal = (1 + (known >= 0).mean()) * abs(links).sum(axis=1)
    scales = np.divide(1, np.sqrt(diagonal), where=diagonal > 0, out=np.zeros_like(diagonal))
    scaling = sparse.diags_array(scales)
    normalised = (scaling @ links @ scaling).astype(np.float32)
    sources = scales[:, None] * _sources(pieces, known)
    sources /= np.abs(sources).max() or 1
    return scales[:, None] * _solve(normalised, sources.astype(np.float32), monitor)


def _sources(pieces: Labels, known: Labels) -> Floats:
    """A source at each known node, and sinks there that balance each class in each component."""
    nodes, count = np.flatnonzero(known >= 0), count_of(known)
    classes, homes = known[nodes], np.unique(pieces[nodes], return_inverse=True)[1]
    # A class with many known nodes is likely to be large, but may just be better known. The root
    # is half way between an equal weight for each node and for each class.
    strengths = np.bincount(classes)[classes] ** -0.5
    shares = np.zeros((count_of(homes), count))
    np.add.at(shares, (homes, classes), strengths)
    shares /= shares.sum(axis=1, keepdims=True)
    sources = np.zeros((len(known), count))
    sources[nodes] = -strengths[:, None] * shares[homes]
    sources[nodes, classes] += strengths
    return sources


def _solve(matrix: sparse.csr_array, residual: Floats, monitor: Monitor) -> Floats:
    """X with (I - matrix) X = `residual`, which is overwritten, by conjugate gradients."""
    solution, direction = np.zeros_like(residual), residual.copy()
    squares = first_squares = np.vdot(residual, residual)
    affordable = int(WORK / (residual.size + matrix.nnz * residual.shape[1]))
    for _ in range(min(max(affordable, LEAST_STEPS), MOST_STEPS)):
        if squares <= TOLERANCE**2 * first_squares or not monitor.proceed("classes"):
            break
        image = direction - matrix @ direction
        step = squares / np.vdot(direction, image)
        solution += step * direction
        residual -= step * image
        last_squares, squares = squares, np.vdot(residual, residual)
        direction *= squares / last_squares
        direction += residual
    return solution

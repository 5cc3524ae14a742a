"""Pictures, with matplotlib (the extra `plot`). Each function takes `ax=` and returns it."""

from collections.abc import Hashable

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import Rectangle
from scipy import sparse

from nx_planted._core.arguments import check_choice
from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.labels import count_of, indicators
from nx_planted._inputs.network import Graph, read_network
from nx_planted._inputs.partitions import Partition, read_with_outliers
from nx_planted.results import Clustering
from nx_planted.theory.phases import BOUNDARIES, REGIONS

__all__ = ["adjacency_matrix", "cluster_matrix", "phase_diagram"]

# Larger matrices are averaged down to this many cells a side, and smaller ones get node names.
MAX_CELLS = 300
MAX_NAMED_NODES = 40

REGION_COLORS = dict(zip(REGIONS, ["#d9d9d9", "#f4b6a6", "#b9dfb0", "#b3d1ee"], strict=True))
OUTLINE_COLOR = "#d1495b"


def adjacency_matrix(
    G: Graph,
    communities: Partition,
    *,
    weight: Hashable | None = "weight",
    ax: Axes | None = None,
) -> Axes:
    """Draw the adjacency matrix, ordered by community and within each by degree.

    Parameters
    ----------
    G : NetworkX graph or square SciPy sparse array
        Above 300 nodes, a cell shows the mean over a run of nodes.
    communities : iterable of sets
        Each is outlined. Nodes in none of them come last.
    weight : hashable or None
        As in `sdp_communities`.
    ax : Axes, optional
        By default, the current axes.
    """
    network = read_network(G, weight, allow_directed=True)
    labels = read_with_outliers("communities", communities, network.nodes)[0]
    order = np.lexsort((-network.links.sum(axis=1), labels, labels < 0))
    means = _averaging(order)
    cells = (means @ network.adjacency @ means.T).toarray()
    # A few heavy cells would otherwise leave all the others white.
    darkest = float(np.quantile(cells[cells > 0], 0.9)) if cells.any() else 1.0
    return _draw(
        cells, darkest, "Greys", labels, [network.nodes[i] for i in order[:MAX_NAMED_NODES]], ax
    )


def cluster_matrix(clustering: Clustering, *, ax: Axes | None = None) -> Axes:
    """Draw the relaxation's Y from 0 (white) to 1, ordered by community.

    Within a community the most typical nodes come first, so the doubtful ones fade at its end.

    Parameters
    ----------
    clustering : Clustering
        Above 300 nodes, a cell shows the mean over a run of nodes.
    ax : Axes, optional
        By default, the current axes.
    """
    rows = sparse.csr_array(clustering.embedding)
    labels = np.array([clustering.labels[node] for node in clustering.nodes], np.int32)
    centres, entries = sparse.csr_array(indicators(labels).T @ rows), rows.tocoo()
    agreement = entries.data * centres[labels[entries.row], entries.col] if rows.nnz else []
    order = np.lexsort((-np.bincount(entries.row, agreement, len(labels)), labels))
    means = _averaging(order) @ rows
    names = [clustering.nodes[i] for i in order[:MAX_NAMED_NODES]]
    return _draw((means @ means.T).toarray(), 1.0, "Blues", labels, names, ax)


def phase_diagram(problem: str = "recovery", *, ax: Axes | None = None) -> Axes:
    """Draw the regions of `phase_region` over alpha and beta.

    Parameters
    ----------
    problem : {"recovery", "subgraph_recovery", "detection"}
    ax : Axes, optional
        By default, the current axes.
    """
    boundaries = BOUNDARIES[check_choice("problem", problem, list(BOUNDARIES))]
    ax = ax or plt.gca()
    alphas = np.linspace(0, 1, 121)
    curves = [np.minimum([begins(alpha) for alpha in alphas], 1) for begins in boundaries.values()]
    edges = [np.zeros_like(alphas), *curves, np.ones_like(alphas)]
    for region, low, high in zip([REGIONS[0], *boundaries], edges, edges[1:], strict=False):
        ax.fill_between(alphas, low, high, facecolor=REGION_COLORS[region], edgecolor="0.4", lw=0.6)
        centre = np.average([alphas, (low + high) / 2], axis=1, weights=high - low)
        ax.text(centre[0], centre[1], region, ha="center", va="center")
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal")
    ax.set_xlabel(r"sparsity $\alpha$:  $p, q \sim n^{-\alpha}$")
    ax.set_ylabel(r"cluster size $\beta$:  $K \sim n^{\beta}$")
    return ax


def _averaging(order: Integers) -> sparse.csr_array:
    """The matrix that averages runs of the nodes in this order."""
    n, cells = len(order), min(len(order), MAX_CELLS)
    runs = np.arange(n) * cells // max(n, 1)
    return sparse.csr_array((1 / np.bincount(runs)[runs], (runs, order)), shape=(cells, n))


def _draw(
    cells: Floats, darkest: float, colors: str, labels: Labels, names: list, ax: Axes | None
) -> Axes:
    ax, n = ax or plt.gca(), len(labels)
    if n:
        ax.imshow(cells, cmap=colors, vmin=0, vmax=darkest, extent=(0, n, n, 0))
    sizes = np.bincount(labels[labels >= 0], minlength=count_of(labels))
    blocks = zip((sizes.cumsum() - sizes).tolist(), sizes.tolist(), strict=True)
    squares = [
        Rectangle((start, start), size, size) for start, size in blocks if size * MAX_CELLS > n
    ]
    ax.add_collection(PatchCollection(squares, facecolor="none", edgecolor=OUTLINE_COLOR, lw=0.8))
    if n <= MAX_NAMED_NODES:
        ticks, texts = np.arange(n) + 0.5, [str(name) for name in names]
        # A name is the user's text: neither mathtext nor TeX may read it.
        ax.set_xticks(ticks, texts, rotation=90, fontsize=6, parse_math=False, usetex=False)
        ax.set_yticks(ticks, texts, fontsize=6, parse_math=False, usetex=False)
    ax.set(xlabel="nodes, by community")
    return ax

"""Matrices with their rows and columns in the order of the communities."""

from collections.abc import Hashable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from scipy import sparse

from nx_planted._core.arguments import check_flag
from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.errors import InvalidInputError
from nx_planted._core.labels import indicators
from nx_planted._inputs.network import Graph, read_network
from nx_planted._inputs.partitions import Partition, read_with_outliers
from nx_planted.plotting._style import MAX_NAMED_NODES, PLAIN_TEXT, RED
from nx_planted.results import Clustering, PlantedClusters

# Larger matrices are averaged down to this many cells a side.
MAX_CELLS = 300

# A community is named on the axes if it has this share of the nodes, so that names do not collide.
LEAST_NAMED_SHARE = 0.035

# The colours end at this quantile, since a few heavy cells would leave all the others white.
DARKEST_QUANTILE = 0.9

# Matplotlib takes a range of colours for empty or overflows on it, far enough beyond these.
LEAST_COLOR_RANGE, MOST_COLOR_RANGE = 1e-100, 1e100


def adjacency_matrix(
    G: Graph,
    communities: Partition,
    *,
    weight: Hashable | None = "weight",
    colorbar: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the adjacency matrix, ordered by community and within each by degree.

    Weights are grey, or blue and red if some are negative. Above 300 nodes, a cell shows the mean
    over a run of nodes.

    Parameters
    ----------
    G, weight
        As in `sdp_communities`.
    communities : sets of nodes, Clustering, mapping from node to label, or array of labels
        Each is outlined. Nodes that are left out, or labelled -1, come last.
    colorbar : bool
        Whether to add a colour bar, which takes its space from `ax`.
    ax : Axes, optional
        By default, the current axes.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> import networkx as nx
    >>> ax = adjacency_matrix(nx.path_graph("abcd"), ["left", "left", "right", "right"])
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['b', 'a', 'c', 'd']
    >>> plt.close()
    """
    colorbar = check_flag("colorbar", colorbar)
    network = read_network(G, weight, allow_directed=True, allow_signed=True)
    labels, names = read_with_outliers("communities", communities, network.nodes)
    degrees = network.links.sum(axis=1).astype(np.float32)  # so that rounding breaks no tie
    order = np.lexsort((-degrees, labels, labels < 0))
    means = _averaging(order)
    adjacency = network.adjacency
    if not network.directed:  # where a loop stands twice on the diagonal
        adjacency = adjacency - sparse.diags_array(adjacency.diagonal() / 2)
    cells = (means @ adjacency @ means.T).toarray()
    quantity = "weight" if len(network) <= MAX_CELLS else "mean weight"
    if LEAST_COLOR_RANGE < network.unit < MOST_COLOR_RANGE:
        cells *= network.unit
    else:
        quantity += f" / {network.unit:.3g}"
    darkest = float(np.quantile(abs(cells[cells != 0]), DARKEST_QUANTILE)) if cells.any() else 1.0
    colors, lightest, outline = (
        ("RdBu", -darkest, "black") if network.is_signed else ("Greys", 0, RED)
    )

    ax = ax or plt.gca()
    if len(network):
        image = _show(ax, cells, len(network), colors, lightest, darkest)
        if colorbar:
            _add_colorbar(ax, image, quantity, cells.min() < lightest, cells.max() > darkest)
    _mark_communities(ax, labels, names, network.nodes, order, outline)
    return ax


def cluster_matrix(
    clustering: Clustering | PlantedClusters, *, colorbar: bool = True, ax: Axes | None = None
) -> Axes:
    """Draw the relaxation's Y from 0 (white) to 1, ordered by community.

    Within a community the most typical nodes come first, so the doubtful ones fade at its end.
    Above 300 nodes, a cell shows the mean over a run of nodes.

    Parameters
    ----------
    clustering : Clustering or PlantedClusters
        The picture is the Gram matrix of its `embedding`. Outliers come last.
    colorbar, ax
        As in `adjacency_matrix`.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> import networkx as nx
    >>> from nx_planted import maximize_modularity
    >>> cluster_matrix(maximize_modularity(nx.karate_club_graph())).images[0].get_size()
    (34, 34)
    >>> plt.close()
    """
    colorbar = check_flag("colorbar", colorbar)
    if not isinstance(clustering, Clustering | PlantedClusters):
        raise TypeError(
            "clustering must be the result of fit_planted_partition, maximize_modularity or "
            f"fit_planted_clusters, got {type(clustering).__name__}"
        )
    if clustering.embedding is None:
        raise InvalidInputError("no convex program ran for these clusters; use method='sdp'")
    rows, labels = sparse.csr_array(clustering.embedding), clustering.membership
    groups = labels + 1  # the outliers are a group too
    centres, entries = sparse.csr_array(indicators(groups).T @ rows), rows.tocoo()
    agreement = entries.data * centres[groups[entries.row], entries.col] if rows.nnz else []
    order = np.lexsort((-np.bincount(entries.row, agreement, len(labels)), labels, labels < 0))
    means = _averaging(order) @ rows

    ax = ax or plt.gca()
    if len(labels):
        image = _show(ax, (means @ means.T).toarray(), len(labels), "Blues", 0, 1)
        if colorbar:
            _add_colorbar(ax, image, "$Y_{ij}$" if len(labels) <= MAX_CELLS else "mean $Y_{ij}$")
    _mark_communities(ax, labels, range(len(clustering.communities)), clustering.nodes, order, RED)
    return ax


def _averaging(order: Integers) -> sparse.csr_array:
    """The matrix that averages runs of the nodes in this order."""
    n, cells = len(order), min(len(order), MAX_CELLS)
    runs = np.arange(n) * cells // max(n, 1)
    return sparse.csr_array((1 / np.bincount(runs)[runs], (runs, order)), shape=(cells, n))


def _show(ax: Axes, cells: Floats, n: int, colors: str, low: float, high: float) -> AxesImage:
    return ax.imshow(cells, cmap=colors, vmin=low, vmax=high, extent=(0, n, n, 0))


def _add_colorbar(
    ax: Axes, image: AxesImage, quantity: str, has_lower: bool = False, has_higher: bool = False
) -> None:
    """A bar as high as a square matrix, pointed at an end that some cells lie beyond."""
    extend = [["neither", "max"], ["min", "both"]][int(has_lower)][int(has_higher)]
    ax.figure.colorbar(image, ax=ax, label=quantity, extend=extend, fraction=0.046, pad=0.04)


def _mark_communities(
    ax: Axes,
    labels: Labels,
    names: Sequence[Hashable],
    nodes: Sequence[Hashable],
    order: Integers,
    outline: str,
) -> None:
    """Outline the communities, and name the nodes, or else the larger communities."""
    n, sizes = len(labels), np.bincount(labels[labels >= 0], minlength=len(names))
    starts = sizes.cumsum() - sizes
    blocks = zip(starts.tolist(), sizes.tolist(), strict=True)
    squares = [Rectangle((at, at), size, size) for at, size in blocks if size * MAX_CELLS > n]
    ax.add_collection(PatchCollection(squares, facecolor="none", edgecolor=outline, lw=0.8))

    named = np.flatnonzero(sizes >= LEAST_NAMED_SHARE * n)
    if n <= MAX_NAMED_NODES:
        ticks, texts, title = np.arange(n) + 0.5, [str(nodes[i]) for i in order.tolist()], "node"
    elif len(named):
        ticks, texts = (starts + sizes / 2)[named], [str(names[i]) for i in named.tolist()]
        title = "community"
    else:
        ax.set(xlabel="nodes, by community", ylabel="nodes, by community")
        return
    style: dict[str, Any] = PLAIN_TEXT | {"fontsize": 6 if len(ticks) > 12 else 8}
    is_crowded = len(ticks) > 20 or max(map(len, texts), default=0) > 2
    ax.set_xticks(ticks, texts, rotation=90 * is_crowded, **style)
    ax.set_yticks(ticks, texts, **style)
    ax.tick_params(length=2)
    ax.set(xlabel=title, ylabel=title)

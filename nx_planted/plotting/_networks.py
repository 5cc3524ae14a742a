"""A graph drawn by community."""

from collections.abc import Hashable, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgb
from matplotlib.patheffects import withStroke
from scipy import sparse

from nx_planted._core.arguments import check_optional_flag
from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.labels import indicators, renumber
from nx_planted._inputs.network import Graph, read_network
from nx_planted._inputs.partitions import Partition, read_with_outliers
from nx_planted.plotting._layout import Points, place_discs, place_nodes
from nx_planted.plotting._style import MAX_NAMED_NODES, PLAIN_TEXT, RED

# Above this many nodes, a node is smaller than a printed dot.
MAX_DRAWN_NODES = 5_000

# Beyond this many edges inside communities, only the heaviest are drawn.
MAX_INNER_EDGES = 20_000

# Beyond this many, the edges between communities would hide them. The heaviest pairs of
# communities then get one band each: so many for each community, and so many in all.
MAX_OUTER_EDGES = 250
BANDS_PER_DISC, MAX_BANDS = 3, 400

# The largest communities are named, if their radius is this share of the picture's width.
MAX_NAMED_DISCS = 30
LEAST_NAMED_RADIUS = 0.015

# The free space around a disc, as a share of its own radius and of the root of the nodes.
OWN_MARGIN, COMMON_MARGIN = 0.15, 0.03

# Matplotlib's twenty colours, the dark ones first. Red is kept for negative edges, and grey for
# the nodes without a community.
PALETTE = colormaps["tab20"]([0, 2, 4, 8, 10, 12, 16, 18, 1, 3, 5, 9, 11, 13, 17, 19])[:, :3]
GREY = (0.6, 0.6, 0.6)

# From back to front.
BANDS, DISCS, EDGES, NODES, NAMES = 1, 2, 3, 4, 5


def network(
    G: Graph,
    communities: Partition,
    *,
    weight: Hashable | None = "weight",
    show_nodes: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a graph with each community in a disc of its own, whose area follows its size.

    Communities that are strongly joined lie close together. Where there are over 250 edges between
    them, each of the most strongly joined pairs gets one band, whose width follows its weight.
    Of the edges inside communities, at most the 20,000 heaviest are drawn.
    Negative edges and bands are dashed and red. Directions and loops are not drawn.

    Parameters
    ----------
    G, weight
        As in `sdp_communities`.
    communities : sets of nodes, Clustering, mapping from node to label, or array of labels
        The larger ones are marked with their label or index, as in `community_summary`. Isolated
        nodes that are alone, and nodes that are left out or labelled -1, share one grey disc.
    show_nodes : bool, optional
        Whether to draw the nodes in the discs, with areas that follow their degrees. By default
        they are drawn up to 5,000 nodes. Up to 40 nodes they are named.
    ax : Axes, optional
        By default, the current axes.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> import networkx as nx
    >>> G = nx.barbell_graph(30, 0)
    >>> ax = network(G, {node: "left" if node < 30 else "right" for node in G})
    >>> [text.get_text() for text in ax.texts]
    ['left', 'right']
    >>> plt.close()
    """
    show_nodes = check_optional_flag("show_nodes", show_nodes)
    graph = read_network(G, weight, allow_directed=True, allow_signed=True)
    labels, names = read_with_outliers("communities", communities, graph.nodes)
    ax, links, n = ax or plt.gca(), graph.links, len(graph)
    ax.set_aspect("equal")
    ax.set_axis_off()
    if not n:
        return ax

    discs, disc_labels = _discs(labels, links)
    members = indicators(discs)
    ties = sparse.csr_array(members.T @ links @ members)
    radii = np.sqrt(np.bincount(discs)) + 0.6  # with room for the outermost nodes
    margins = OWN_MARGIN * radii + COMMON_MARGIN * np.minimum(np.sqrt(n), 10 * radii)
    centres = place_discs(radii + margins, ties.maximum(0))
    colors = np.where(disc_labels[:, None] < 0, GREY, PALETTE[disc_labels % len(PALETTE)])

    show_nodes = n <= MAX_DRAWN_NODES if show_nodes is None else show_nodes
    _draw_circles(ax, centres, radii, _tint(colors, 0.12 if show_nodes else 0.6), colors, DISCS)
    edges = sparse.triu(links, 1, format="coo")
    is_inner = discs[edges.row] == discs[edges.col]
    is_bundled = not show_nodes or (~is_inner).sum() > MAX_OUTER_EDGES
    if is_bundled:
        _draw_bands(ax, centres, ties)
    if show_nodes:
        points = place_nodes(links.maximum(0), discs, centres)
        edge_colors = np.where(is_inner[:, None], colors[discs[edges.row]], GREY)
        for is_shown in [is_inner] if is_bundled else [~is_inner, is_inner]:
            _draw_edges(ax, points, edges, np.flatnonzero(is_shown), edge_colors)
        _draw_nodes(ax, points, links, colors[discs], graph.nodes)

    width = _frame(ax, centres, radii + margins)
    if not (show_nodes and n <= MAX_NAMED_NODES):
        grey_name = "outliers" if (labels < 0).any() else "isolated"
        for disc in np.argsort(-radii, kind="stable")[:MAX_NAMED_DISCS]:
            if radii[disc] >= LEAST_NAMED_RADIUS * width:
                name = names[disc_labels[disc]] if disc_labels[disc] >= 0 else grey_name
                _write(ax, centres[disc] + 1j * radii[disc] * show_nodes, name, 8)
    return ax


def _discs(labels: Labels, links: sparse.csr_array) -> tuple[Labels, Labels]:
    """Each node's disc, and each disc's community, which is -1 for the grey one."""
    is_alone = np.bincount(labels + 1)[labels + 1] == 1
    labels = np.where(is_alone & (np.diff(links.indptr) == 0), -1, labels)
    return renumber(labels + 1)[0], np.unique(labels)


def _tint(colors: Floats, strength: float) -> Floats:
    return 1 - strength * (1 - colors)


def _xy(points: Points) -> Floats:
    return np.stack([points.real, points.imag], axis=-1)


def _heaviest(weights: Floats, count: int) -> Integers:
    return np.argsort(-abs(weights), kind="stable")[:count]


def _draw_circles(
    ax: Axes, centres: Points, radii: Floats, fills: Floats, rims: Floats | str, zorder: int
) -> None:
    circles = EllipseCollection(
        2 * radii, 2 * radii, 0, units="xy", offsets=_xy(centres), offset_transform=ax.transData
    )
    rim_width = min(0.6, 10 / np.sqrt(len(radii)))
    circles.set(facecolor=fills, edgecolor=rims, linewidth=rim_width, zorder=zorder)
    ax.add_collection(circles, autolim=False)


def _draw_lines(
    ax: Axes, ends: Points, weights: Floats, widths: Floats, colors: Floats, **style: float
) -> None:
    """Join each row's two `ends`, by a dashed red line if its weight is negative."""
    colors = np.where(weights[:, None] < 0, to_rgb(RED), colors)
    for is_kind, dashes in (weights > 0, "solid"), (weights < 0, "dashed"):
        if is_kind.any():
            lines = LineCollection(list(_xy(ends[is_kind])), linestyle=dashes)
            lines.set(linewidth=widths[is_kind], color=colors[is_kind], **style)
            ax.add_collection(lines, autolim=False)


def _draw_bands(ax: Axes, centres: Points, ties: sparse.csr_array) -> None:
    pairs = sparse.triu(ties, 1, format="coo")
    kept = _heaviest(pairs.data, min(BANDS_PER_DISC * len(centres), MAX_BANDS))
    ends, weights = centres[np.transpose(pairs.coords)[kept]], pairs.data[kept]
    widths = 0.2 + 4 * abs(weights) / abs(weights).max(initial=0)
    _draw_lines(ax, ends, weights, widths, np.array(GREY), alpha=0.5, zorder=BANDS)


def _draw_edges(
    ax: Axes, points: Points, edges: sparse.coo_array, shown: Integers, colors: Floats
) -> None:
    kept = shown[_heaviest(edges.data[shown], MAX_INNER_EDGES)]
    if not len(kept):
        return
    ends, weights = points[np.transpose(edges.coords)[kept]], edges.data[kept]
    # The more edges there are, the less ink each gets.
    ink = min(2.4 / len(kept) ** 0.28, 0.7)
    widths = max(ink, 0.3) * np.sqrt(abs(weights) / abs(edges.data).mean()).clip(0.3, 4)
    _draw_lines(ax, ends, weights, widths, colors[kept], alpha=ink, zorder=EDGES)


def _draw_nodes(
    ax: Axes, points: Points, links: sparse.csr_array, colors: Floats, nodes: Sequence[Hashable]
) -> None:
    degrees = abs(links).sum(axis=1)
    radii = np.sqrt(0.1 + 0.5 * degrees / (max(degrees.max(), 3 * degrees.mean()) or 1))
    is_named = len(nodes) <= MAX_NAMED_NODES
    _draw_circles(ax, points, radii, _tint(colors, 0.6 if is_named else 1), "white", NODES)
    if is_named:
        for point, node in zip(points, nodes, strict=True):
            _write(ax, point, node, 7)


def _frame(ax: Axes, centres: Points, radii: Floats) -> float:
    """Fit the axes around the discs, and return the longer side."""
    low = (_xy(centres) - radii[:, None]).min(axis=0)
    high = (_xy(centres) + radii[:, None]).max(axis=0)
    ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    return float((high - low).max())


def _write(ax: Axes, point: complex, name: Hashable, size: float) -> None:
    text = ax.text(point.real, point.imag, str(name), ha="center", va="center", **PLAIN_TEXT)
    halo = withStroke(linewidth=2, foreground="white", alpha=0.8)
    text.set(fontsize=size, zorder=NAMES, path_effects=[halo])

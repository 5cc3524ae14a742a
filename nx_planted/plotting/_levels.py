"""The levels of a hierarchy, by scale and stability."""

import math

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from nx_planted.plotting._style import BLUE, RED
from nx_planted.results import Hierarchy

MAX_TICKS = 6


def hierarchy(hierarchy: Hierarchy, *, ax: Axes | None = None) -> Axes:
    """Draw each level's stability against its resolution, beside its number of communities.

    The default level is ringed. A level of resolution 0 is the connected components, which no
    resampling changes. It stands apart, to the left of the logarithmic scale.

    Parameters
    ----------
    hierarchy : Hierarchy
        From `sdp_hierarchy`.
    ax : Axes, optional
        By default, the current axes.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> import networkx as nx
    >>> from nx_planted import sdp_hierarchy
    >>> hierarchy(sdp_hierarchy(nx.ring_of_cliques(12, 6))).get_ylabel()
    'stability'
    >>> plt.close()
    """
    if not isinstance(hierarchy, Hierarchy):
        raise TypeError(
            f"hierarchy must be the result of sdp_hierarchy, got {type(hierarchy).__name__}"
        )
    ax, levels = ax or plt.gca(), hierarchy.levels
    split = [level for level in levels if level.resolution > 0]
    resolutions = [level.resolution for level in split]
    ticks = _powers_of_two(min(resolutions), max(resolutions)) if split else []
    place_of_zero = ticks[0] ** 2 / ticks[1] if split else 1.0
    points = [(level.resolution or place_of_zero, level.stability) for level in levels]

    if split:
        stabilities = [level.stability for level in split]
        ax.plot(resolutions, stabilities, "o-", color=BLUE, label="level (number of communities)")
    ax.plot(*points[-1], "s", color="0.6", label="components")
    ax.plot(*points[hierarchy.best], "o", ms=12, mfc="none", mec=RED, mew=1.5, label="default")
    for level, point in zip(levels, points, strict=True):
        count = f"{len(level.communities):,}"
        ax.annotate(count, point, (0, 9), textcoords="offset points", ha="center", fontsize=9)

    ax.set(xscale="log", ylim=(0, 1.12))
    names = [f"{tick:g}" if tick >= 1 else f"1/{1 / tick:g}" for tick in ticks]
    ax.set_xticks([place_of_zero, *ticks], ["0", *names])
    ax.set_xlim(place_of_zero / 1.3, max(ticks, default=1) * 1.3)
    ax.xaxis.set_minor_locator(NullLocator())
    ax.set(xlabel="resolution", ylabel="stability")
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="lower left", frameon=False, fontsize=8, labelspacing=0.8)
    return ax


def _powers_of_two(low: float, high: float) -> list[float]:
    """At least two evenly spaced ticks that span the range."""
    first = math.floor(math.log2(low))
    last = max(math.ceil(math.log2(high)), first + 1)
    step = math.ceil((last - first) / (MAX_TICKS - 1))
    return [2.0**power for power in range(first, last + step, step)]

"""The talk's phase diagrams."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from nx_planted._core.arguments import check_choice
from nx_planted.theory.phases import BOUNDARIES, REGIONS

REGION_COLORS = dict(zip(REGIONS, ["#d9d9d9", "#f4b6a6", "#b9dfb0", "#b3d1ee"], strict=True))
TITLES = {
    "recovery": "Recovering a partition",
    "subgraph_recovery": "Recovering one cluster",
    "detection": "Detecting one cluster",
}


def phase_diagram(problem: str = "recovery", *, ax: Axes | None = None) -> Axes:
    """Draw the regions of `phase_region` over alpha and beta.

    Parameters
    ----------
    problem : {"recovery", "subgraph_recovery", "detection"}
    ax : Axes, optional
        By default, the current axes.

    Examples
    --------
    >>> import matplotlib.pyplot as plt
    >>> phase_diagram("detection").get_title()
    'Detecting one cluster'
    >>> plt.close()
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
    ax.set(xlim=(0, 1), ylim=(0, 1), aspect="equal", title=TITLES[problem])
    ax.set_xlabel(r"sparsity $\alpha$:  $p, q \sim n^{-\alpha}$")
    ax.set_ylabel(r"cluster size $\beta$:  $K \sim n^{\beta}$")
    return ax

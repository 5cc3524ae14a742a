"""Pictures, with matplotlib (the extra `plot`). Each function takes `ax=` and returns it."""

try:
    import matplotlib  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'nx_planted.plotting needs matplotlib, from the extra "plot": '
        'pip install "nx-planted[plot]"',
        name=error.name,
    ) from error

from nx_planted.plotting._levels import hierarchy
from nx_planted.plotting._matrices import adjacency_matrix, cluster_matrix
from nx_planted.plotting._networks import network
from nx_planted.plotting._phases import phase_diagram

__all__ = ["adjacency_matrix", "cluster_matrix", "hierarchy", "network", "phase_diagram"]

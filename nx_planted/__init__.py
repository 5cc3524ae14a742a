"""Community detection for NetworkX by semidefinite programming."""

# NetworkX imports this file in the middle of its own import, so every export is lazy.
# Type checkers read the same list in __init__.pyi.
from importlib import import_module

__version__ = "0.2.0"

_HOMES = {
    "Clustering": "results",
    "Condition": "theory.limits",
    "Constraints": "_inputs.constraints",
    "Hierarchy": "results",
    "InvalidInputError": "_core.errors",
    "Level": "results",
    "PlantedClusters": "results",
    "RecoveryLimits": "theory.limits",
    "Significance": "results",
    "SolverReport": "_core.report",
    "Status": "_core.report",
    "community_summary": "summary",
    "community_test": "inference",
    "dense_subgraph": "clusters",
    "dense_subgraph_test": "theory.detection",
    "fit_planted_clusters": "clusters",
    "fit_planted_partition": "communities",
    "maximize_modularity": "communities",
    "membership_probabilities": "inference",
    "misclassified": "metrics",
    "modularity_sdp_communities": "communities",
    "node_stability": "hierarchy",
    "phase_region": "theory.phases",
    "planted_cluster_graph": "generators",
    "planted_clusters": "clusters",
    "recovery_limits": "theory.limits",
    "reduce_planted_clique": "theory.reduction",
    "sdp_communities": "communities",
    "sdp_hierarchy": "hierarchy",
}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name == "plotting":
        return import_module(f"{__name__}.plotting")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    # help() fetches every name that is listed, and `plotting` needs matplotlib.
    return [*__all__, *globals().keys() & {"plotting"}]

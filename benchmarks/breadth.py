"""Every public function on many families of graph, and how fast long work stops."""

import inspect
import os
import resource
import signal
import threading
from itertools import islice
from time import perf_counter

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

import nx_planted
from benchmarks.common import apart, header, row, sections, timed
from benchmarks.synthetic import planted_array
from nx_planted import Constraints, plotting

SIZES = 3_000, 30_000


def _dense_weighted(n):
    """A complete graph with about as many edges as the others have nodes and edges, times ten."""
    points = np.random.default_rng(0).standard_normal((int((20 * n) ** 0.5), 2))
    return nx.from_numpy_array(np.exp(-np.square(points[:, None] - points).sum(axis=2)))


def _signed(n):
    """Four factions, with a tenth of the signs flipped."""
    G, rng = nx.gnm_random_graph(n, 5 * n, seed=1), np.random.default_rng(0)
    for u, v, data in G.edges(data=True):
        data["weight"] = 1 if (u % 4 == v % 4) == (rng.random() < 0.9) else -1
    return G


def _constrained(G, k=None, **constraints):
    return nx_planted.sdp_communities(G, k, constraints=Constraints(**constraints))


def _known(parts):
    """A fiftieth of the nodes with their communities."""
    return {x: i for i, part in enumerate(parts) for x in islice(part, 1 + len(part) // 50)}


def _pairs(G):
    nodes = list(G)
    pairs = list(zip(nodes[::40], nodes[7::40], strict=False))
    return {"together": pairs[::2], "apart": pairs[1::2]}


FAMILIES = {
    "grid": lambda n: nx.grid_2d_graph(int(n**0.5), int(n**0.5)),
    "tree": lambda n: nx.random_labeled_tree(n, seed=1),
    "bipartite": lambda n: nx.bipartite.gnmk_random_graph(n // 3, 2 * n // 3, 3 * n, seed=1),
    "dense weighted": _dense_weighted,
    "neighbours": lambda n: nx.Graph(kneighbors_graph(np.random.default_rng(0).random((n, 3)), 8)),
    "directed": lambda n: nx.scale_free_graph(n, seed=1),
    "components": lambda n: nx.disjoint_union_all(
        nx.gnm_random_graph(10, 14, s) for s in range(n // 10)
    ),
    "strings": lambda n: nx.relabel_nodes(
        nx.powerlaw_cluster_graph(n, 3, 0.5, seed=1), "user{}".format
    ),
    "signed": _signed,
}
NOT_FOR_LOUVAIN = "dense weighted", "signed"
METRIC = (
    {"metric": "modularity"}
    if "metric" in inspect.signature(nx.community.leiden_communities).parameters
    else {}
)

# Each takes a graph and a partition of it into four.
CALLS = {
    "Louvain": lambda G, _: nx.community.louvain_communities(G, seed=0),
    "sdp_communities": lambda G, _: nx_planted.sdp_communities(G),
    "modularity_sdp_communities": lambda G, _: nx_planted.modularity_sdp_communities(G),
    "backend": lambda G, _: nx.community.leiden_communities(G, seed=0, backend="planted", **METRIC),
    "fit_planted_partition, k = 4": lambda G, _: nx_planted.fit_planted_partition(G, 4),
    "maximize_modularity": lambda G, _: nx_planted.maximize_modularity(G),
    "effort=0": lambda G, _: nx_planted.modularity_sdp_communities(G, effort=0),
    "sizes of 12 to 18": lambda G, _: _constrained(G, min_size=12, max_size=18),
    "together and apart": lambda G, _: _constrained(G, **_pairs(G)),
    "known labels": lambda G, parts: _constrained(G, 4, fixed=_known(parts)),
    "sdp_hierarchy": lambda G, _: nx_planted.sdp_hierarchy(G),
    "node_stability": nx_planted.node_stability,
    "community_summary": nx_planted.community_summary,
    "community_test, 4 trials": lambda G, _: nx_planted.community_test(G, trials=4),
    "membership_probabilities": nx_planted.membership_probabilities,
    "planted_clusters": lambda G, _: nx_planted.planted_clusters(G, 3, 10),
    "dense_subgraph": lambda G, _: nx_planted.dense_subgraph(G, 10),
    "dense_subgraph_test": lambda G, _: nx_planted.dense_subgraph_test(G, 10),
    "misclassified": lambda G, parts: nx_planted.misclassified(parts, ({node} for node in G)),
    "adjacency_matrix": lambda G, parts: plotting.adjacency_matrix(G, parts, ax=plt.Figure().gca()),
    "network": lambda G, parts: plotting.network(G, parts, ax=plt.Figure().gca()),
}


def families(_):
    """Seconds at 30,000 nodes, and in brackets the growth from 3,000. A dash is a refusal."""
    graphs = [[make(n) for n in SIZES] for make in FAMILIES.values()]
    inputs = [[(G, nx_planted.modularity_sdp_communities(G, 4)) for G in pair] for pair in graphs]
    header("call", *FAMILIES)
    for name, call in CALLS.items():
        cells = []
        for family, (small, large) in zip(FAMILIES, inputs, strict=True):
            if (name, family) == ("Louvain", "signed"):
                cells.append("-")
                continue
            try:
                base, seconds = (
                    min(timed(call, *small)[1] for _ in range(2)),
                    timed(call, *large)[1],
                )
                cells.append(f"{seconds:.2f} ({seconds / base:.0f})")
            except (nx.NetworkXNotImplemented, nx_planted.InvalidInputError):
                cells.append("-")
        row(name, *cells)


def beside_louvain(_):
    """Louvain's time over that of the default calls at 1,600 nodes, where it is closest."""
    graphs = {name: make(1600) for name, make in FAMILIES.items() if name not in NOT_FOR_LOUVAIN}
    header("call", *graphs)
    bases = [timed(CALLS["Louvain"], G, None, repeats=5)[1] for G in graphs.values()]
    for name in "sdp_communities", "modularity_sdp_communities":
        seconds = [timed(CALLS[name], G, None, repeats=5)[1] for G in graphs.values()]
        row(name, *(f"{base / taken:.1f}" for base, taken in zip(bases, seconds, strict=True)))


def others(_):
    """Seconds for the functions that take no ordinary graph, at two sizes."""
    header("call", "n", "seconds", "growth")
    cliques = {n: nx.gnp_random_graph(n, 0.5, seed=1) for n in (100, 1000)}
    fits = {n: nx_planted.maximize_modularity(FAMILIES["grid"](n)) for n in SIZES}
    for name, sizes, call in [
        (
            "planted_cluster_graph",
            SIZES,
            lambda n: nx_planted.planted_cluster_graph(n, 10, n // 10, 100 / n, 5 / n),
        ),
        (
            "reduce_planted_clique, n^2 / 4 edges",
            cliques,
            lambda n: nx_planted.reduce_planted_clique(cliques[n]),
        ),
        (
            "cluster_matrix",
            SIZES,
            lambda n: plotting.cluster_matrix(fits[n], ax=plt.Figure().gca()),
        ),
        ("recovery_limits", SIZES, lambda n: nx_planted.recovery_limits(n, 2, n // 2, 0.1, 0.05)),
        ("phase_region", SIZES, lambda n: nx_planted.phase_region(0.5, 1 / n)),
    ]:
        base, seconds = (timed(call, n, repeats=3)[1] for n in sizes)
        row(name, f"{max(sizes):,}", f"{seconds:.2g}", f"{seconds / base:.0f}")


def _noise(n, degree):
    return planted_array(n, 1, degree / n, degree / n, 1)[0]


def _memberships(G, **options):
    n = G.shape[0]
    return nx_planted.membership_probabilities(G, [range(i, n, 20) for i in range(20)], **options)


# A function, the nodes and degree of a random graph that keeps it busy, and its arguments.
LONG_WORK = {
    "admm": (nx_planted.maximize_modularity, 4000, 10, {"method": "admm"}),
    "lowrank": (nx_planted.maximize_modularity, 500_000, 20, {}),
    "lowrank, k = 4": (nx_planted.maximize_modularity, 500_000, 20, {"k": 4}),
    "choosing the model": (nx_planted.fit_planted_partition, 500_000, 20, {}),
    "sizes": (nx_planted.maximize_modularity, 500_000, 20, {"constraints": Constraints(12, 18)}),
    "known labels": (
        nx_planted.fit_planted_partition,
        500_000,
        20,
        {"k": 10, "constraints": Constraints(fixed={node: node % 10 for node in range(100)})},
    ),
    "effort=100": (nx_planted.maximize_modularity, 100_000, 20, {"effort": 100}),
    "exact": (nx_planted.maximize_modularity, 80, 10, {"method": "exact"}),
    "cuts": (nx_planted.maximize_modularity, 2000, 10, {"method": "cuts"}),
    "sdp": (nx_planted.dense_subgraph, 3000, 100, {"size": 30, "method": "sdp"}),
    "nuclear": (nx_planted.dense_subgraph, 1500, 100, {"size": 30, "method": "nuclear"}),
    "mle": (
        nx_planted.planted_clusters,
        80,
        30,
        {"num_clusters": 5, "cluster_size": 12, "method": "mle"},
    ),
    "auto, known sizes": (
        nx_planted.planted_clusters,
        500_000,
        20,
        {"num_clusters": 3, "cluster_size": 50},
    ),
    "community_test": (nx_planted.community_test, 200_000, 20, {}),
    "membership_probabilities": (_memberships, 500_000, 20, {}),
}
STOP_AFTER = 3


def stopping(_):
    """Seconds from Ctrl-C, or from the time limit, to the end of the call."""
    header("method", "nodes", "Ctrl-C", "time_limit")
    for name, (function, n, degree, options) in LONG_WORK.items():
        function(_noise(2000 if n > 10_000 else 60, 10), time_limit=1, **options)
        G = _noise(n, degree)
        late = timed(function, G, time_limit=STOP_AFTER, **options)[1] - STOP_AFTER
        timer = threading.Timer(STOP_AFTER, os.kill, (os.getpid(), signal.SIGINT))
        start = perf_counter()
        try:
            timer.start()
            function(G, **options)
            timer.cancel()
            row(name, f"{n:,}", "finished first", f"{late:.1f}")
        except KeyboardInterrupt:
            row(name, f"{n:,}", f"{perf_counter() - start - STOP_AFTER:.1f}", f"{late:.1f}")


def _refusals():
    resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))
    G = sparse.eye_array(100_000, k=1) + sparse.eye_array(100_000, k=-1)
    calls = [(nx_planted.sdp_communities, (), method) for method in ("admm", "exact")]
    calls += [
        (nx_planted.planted_clusters, (500, 100), m)
        for m in ("sdp", "nuclear", "mle", "counting", "spectral")
    ]
    for function, arguments, method in calls:
        start = perf_counter()
        try:
            function(G, *arguments, method=method)
        except nx_planted.InvalidInputError as error:
            print(f"{perf_counter() - start:.2f} s: {error}")


def refusals(_):
    """A path of 100,000 nodes, under a memory cap of 4 GB."""
    apart(_refusals)


if __name__ == "__main__":
    sections(__doc__, [families, beside_louvain, others, stopping, refusals], data=False)

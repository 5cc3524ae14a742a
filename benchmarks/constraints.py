"""Signed graphs and limits on sizes, beside leidenalg and METIS."""

import gc
import math
from functools import partial
from statistics import geometric_mean

import leidenalg
import networkx as nx
import numpy as np
import pymetis

import nx_planted
from benchmarks import tools
from benchmarks.common import header, load, row, sections, timed
from benchmarks.peers import LARGE
from nx_planted import Constraints

SEEDS = 5


def _means(score, *calls):
    """Each call's mean score and seconds. The calls take turns, after a warm-up."""
    gc.freeze()
    calls[0](0)
    runs = [[timed(call, seed) for call in calls] for seed in range(SEEDS)]
    return np.mean([[(score(found), taken) for found, taken in turn] for turn in runs], axis=0)


def _frustrated(G, communities):
    label = {node: index for index, nodes in enumerate(communities) for node in nodes}
    return sum((label[u] == label[v]) != (w > 0) for u, v, w in G.edges(data="weight", default=1))


def signed(arguments):
    """Frustrated edges of bitcoin-otc, beside leidenalg's constant Potts model at resolution 0."""
    G = nx.read_weighted_edgelist(arguments.data / "bitcoin-otc.edges.gz", nodetype=int)

    def potts(seed, rounds=-1):
        options = {"weights": tools.edge_weights(G), "resolution_parameter": 0, "seed": seed}
        found = leidenalg.find_partition(
            tools.as_igraph(G), leidenalg.CPMVertexPartition, n_iterations=rounds, **options
        )
        return tools.groups(G, found.membership)

    def bounded(seed):
        return nx_planted.fit_planted_partition(G, penalty=0, seed=seed)

    calls = {
        "fit_planted_partition": lambda seed: bounded(seed).communities,
        "sdp_communities": lambda seed: nx_planted.sdp_communities(G, penalty=0, seed=seed),
        "leidenalg, converged": potts,
        "leidenalg, 2 rounds": partial(potts, rounds=2),
    }
    header("tool", "frustrated edges", "seconds")
    means = _means(lambda found: _frustrated(G, found), *calls.values())
    for name, (count, seconds) in zip(calls, means, strict=True):
        row(name, f"{count:.1f}", f"{seconds:.3f}")
    positive = sum(weight > 0 for _, _, weight in G.edges(data="weight"))
    print(f"\nAt least {math.ceil(positive - bounded(0).upper_bound * G.size())} are unavoidable.")


def _capped_leiden(G, most, seed):
    partition = leidenalg.ModularityVertexPartition(tools.as_igraph(G))
    optimiser = leidenalg.Optimiser()
    optimiser.max_comm_size = most
    # From version 0.11, `max_comm_size` alone has no effect.
    optimiser.community_constraint_enforcement = 100
    optimiser.set_rng_seed(seed)
    optimiser.optimise_partition(partition)
    assert max(partition.sizes()) <= most
    return tools.groups(G, partition.membership)


def capped(arguments):
    """With `max_size`: our modularity less leidenalg's, and its time over ours."""
    limits = 10, 50, 250, 1000
    header("graph", *(f"max_size={most}" for most in limits))
    for name in (*LARGE[:-1], "cora-ai", "bitcoin-otc", "pubmed"):
        G, cells = load(arguments.data, name), []
        for most in limits:
            ours, peer = _means(
                partial(nx.community.modularity, G),
                partial(tools.planted, G, constraints=Constraints(max_size=most)),
                partial(_capped_leiden, G, most),
            )
            cells.append(f"{ours[0] - peer[0]:+.4f} ({peer[1] / ours[1]:.1f}x)")
        row(name, *cells)


def _balanced(G, k, seed):
    sizes = Constraints(math.ceil(0.97 * len(G) / k), math.floor(1.03 * len(G) / k))
    return nx_planted.sdp_communities(G, k, penalty=0, constraints=sizes, seed=seed)


def _metis(G, k, seed):
    adjacency = nx.to_scipy_sparse_array(G)
    graph = pymetis.CSRAdjacency(adjacency.indptr, adjacency.indices)
    options = pymetis.Options(seed=seed, ufactor=30)
    return tools.groups(G, pymetis.part_graph(k, graph, recursive=False, options=options)[1])


def balanced(arguments):
    """With k given and sizes within 3%: our cut edges over those of METIS (and seconds of each)."""
    counts, ratios = (2, 8, 32), []
    graphs = {name: load(arguments.data, name) for name in LARGE[:-1]}
    graphs["grid, 70 by 70"] = nx.grid_2d_graph(70, 70)
    graphs["geometric, 5,000"] = nx.random_geometric_graph(5000, 0.025, seed=1)
    header("graph", *(f"k={k}" for k in counts))
    for name, G in graphs.items():
        cells = []
        for k in counts:
            calls = partial(_balanced, G, k), partial(_metis, G, k)
            ours, peer = _means(partial(_frustrated, G), *calls)
            ratios.append(ours[0] / peer[0])
            cells.append(f"{ratios[-1]:.2f} ({ours[1]:.2f}, {peer[1]:.2f})")
        row(name, *cells)
    print(f"\nGeometric mean: {geometric_mean(ratios):.3f}")


if __name__ == "__main__":
    sections(__doc__, [signed, capped, balanced])

"""Real graphs with known labels: the default call, a given k, and the other scales."""

import importlib.util
import itertools
from functools import cache
from unittest import mock

import networkx as nx
import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score, roc_auc_score

import nx_planted
from benchmarks import tools
from benchmarks.common import header, load, load_truth, load_whole, row, sections
from benchmarks.synthetic import as_labels, matched, two_level_array

FAMILIES = {
    "social": "karate dolphins football polbooks polblogs email-Eu-core primary-school "
    "college-haverford college-reed college-usfca",
    "citation": "cora citeseer cora-ai cora-networking pubmed",
    "news": "news-2 news-3 news-5",
    "neighbours": "knn-aggregation knn-breast-cancer knn-chainlink knn-d31 knn-digits knn-iris "
    "knn-pbmc knn-segmentation",
}
WHOLE = "college-", "cora-", "news-", "knn-", "primary-school", "pubmed"


def default(G, seed, **options):
    return nx_planted.sdp_communities(G, seed=seed, **options)


METHODS = {
    "sdp_communities": default,
    "Leiden": tools.igraph_leiden,
    "Louvain": tools.networkx_louvain,
    "Infomap": tools.infomap,
}
if importlib.util.find_spec("graph_tool"):
    METHODS["graph-tool"] = tools.graph_tool


@cache
def graphs(folder):
    """For each name, the graph and its classes."""
    names = " ".join(FAMILIES.values()).split()
    loaded = {
        name: (load_whole if name.startswith(WHOLE) else load)(folder, name) for name in names
    }
    return {name: (G, load_truth(folder, name, G)) for name, G in loaded.items()}


def score(G, truth, method, seeds=3):
    """The mean AMI and ARI."""
    truth, found = as_labels(truth, G), [as_labels(method(G, seed), G) for seed in range(seeds)]
    measures = adjusted_mutual_info_score, adjusted_rand_score
    return [np.mean([measure(truth, labels) for labels in found]) for measure in measures]


def _mean(table, names):
    return np.mean([table[name] for name in names], axis=0)


def _print_means(table, cells):
    for family, names in FAMILIES.items():
        row(f"**{family}**", *cells(_mean(table, names.split())))
    row("**all**", *cells(_mean(table, table)))


def agreement(arguments):
    """AMI (ARI) against the labels, as means over three seeds."""

    def cells(scores):
        return [f"{ami:.3f} ({ari:.3f})" for ami, ari in scores]

    header("graph", *METHODS)
    table = {}
    for name, (G, truth) in graphs(arguments.data).items():
        table[name] = [score(G, truth, method) for method in METHODS.values()]
        row(name, *cells(table[name]))
    _print_means(table, cells)


def left_out(arguments):
    """Each family under the shake and the score that are best on the other three."""
    tables = {}
    for setting in itertools.product((1.5, 2, 3), (0.6, 0.85, 1.1)):
        with (
            mock.patch("nx_planted._models.replicates.SHAPE", setting[0]),
            mock.patch("nx_planted._models.stability.MODULARITY_POWER", setting[1]),
        ):
            tables[setting] = {
                x: score(*pair, default) for x, pair in graphs(arguments.data).items()
            }
    header("left out", "shape, power", "AMI", "ARI")
    held = {}
    for family, names in FAMILIES.items():
        others = set(graphs(arguments.data)) - set(names.split())
        best = max(tables, key=lambda setting: _mean(tables[setting], others)[0])
        held |= {name: tables[best][name] for name in names.split()}
        row(family, best, *(f"{x:.3f}" for x in _mean(held, names.split())))
    row("all", "", *(f"{x:.3f}" for x in _mean(held, held)))
    print("\nAMI of each setting:", *(f"{_mean(x, x)[0]:.3f}" for x in tables.values()))


def given_k(arguments):
    """The share of nodes misclassified with the true k given, as means over three seeds."""
    methods = {
        "sdp_communities": lambda G, k, seed: default(G, seed, k=k),
        "modularity": lambda G, k, seed: nx_planted.modularity_sdp_communities(G, k, seed=seed),
        "regularised spectral": tools.regularized_spectral,
    }
    header("graphs", *methods)
    table = {}
    for name, (G, truth) in graphs(arguments.data).items():
        found = [[method(G, len(truth), seed) for seed in range(3)] for method in methods.values()]
        table[name] = [np.mean([nx_planted.misclassified(truth, x) for x in xs]) for xs in found]
        if name == "polblogs":
            row("polblogs, in nodes", *(f"{wrong:.0f}" for wrong in table[name]))
        table[name] = np.divide(table[name], len(G))
    _print_means(table, lambda rates: [f"{rate:.3f}" for rate in rates])


def seeds(arguments):
    """The ARI between the default's answers from ten seeds."""
    header("graphs", "ARI")
    table = {}
    for name, (G, _) in graphs(arguments.data).items():
        pairs = itertools.combinations([as_labels(default(G, seed), G) for seed in range(10)], 2)
        table[name] = np.mean([adjusted_rand_score(*pair) for pair in pairs])
    _print_means(table, lambda agreement: [f"{agreement:.3f}"])


def hierarchy(_):
    """The best ARI of any level with each level of 4 x 6 x 50 nodes; the worst of five graphs."""
    header("p in a part, in a group, elsewhere", "24 parts", "4 groups")
    for densities in (0.5, 0.05, 0.005), (0.3, 0.03, 0.003), (0.2, 0.03, 0.002), (0.3, 0.01, 0.005):
        table = []
        for seed in range(5):
            levels = nx_planted.sdp_hierarchy(two_level_array(4, 6, 50, *densities, seed)).levels
            found = [as_labels(level.communities, range(1200)) for level in levels]
            truths = np.arange(1200) // 50, np.arange(1200) // 300
            table.append([max(adjusted_rand_score(truth, x) for x in found) for truth in truths])
        row(densities, *(f"{x:.3f}" for x in np.min(table, axis=0)))


def stability(arguments):
    """AUC of low node_stability for the nodes that move when a tenth of the edges are dropped."""
    header("graph", "move in most of 15 trials", "move in one trial")
    for name in "knn-pbmc", "cora":
        G, rng, moved = graphs(arguments.data)[name][0], np.random.default_rng(0), []
        fit, edges = (
            nx_planted.fit_planted_partition(G),
            sparse.triu(nx.adjacency_matrix(G)).tocoo(),
        )
        doubt = [1 - share for share in map(nx_planted.node_stability(G, fit).get, G)]
        for seed in range(15):
            kept = edges.copy()
            kept.data = kept.data * (rng.random(kept.nnz) > 0.1)
            found = nx_planted.modularity_sdp_communities(
                kept + kept.T, resolution=fit.resolution, seed=seed
            )
            moved.append(~matched(as_labels(found, range(len(G))), as_labels(fit.communities, G)))
        often = np.mean(moved, axis=0) > 0.5
        mostly = f"{roc_auc_score(often, doubt):.3f} ({often.sum()} nodes)" if often.any() else "-"
        row(name, mostly, f"{np.mean([roc_auc_score(x, doubt) for x in moved if x.any()]):.3f}")


if __name__ == "__main__":
    sections(__doc__, [agreement, left_out, given_k, seeds, hierarchy, stability])

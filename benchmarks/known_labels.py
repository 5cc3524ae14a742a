"""Classifying nodes from a few known labels, beside the harmonic function and Poisson learning."""

import graphlearning
import networkx as nx
import numpy as np
from scipy import sparse

import nx_planted
from benchmarks.common import header, load, row, sections, timed
from benchmarks.labelled import graphs
from benchmarks.synthetic import as_labels, densities_at, planted_array

LEAST_NODES = 500


def ours(A, known, **options):
    """Each node's class, given a dict with that of some."""
    constraints, k = nx_planted.Constraints(fixed=known), len(set(known.values()))
    found = nx_planted.sdp_communities(A, k, constraints=constraints, **options)
    labels, classes = as_labels(found, range(A.shape[0])), np.empty(k, int)
    classes[labels[list(known)]] = list(known.values())
    return classes[labels]


def harmonic(A, known):
    G = nx.from_scipy_sparse_array(A)
    nx.set_node_attributes(G, known, "label")
    return np.array(nx.node_classification.harmonic_function(G))


def poisson(A, known):
    """With the paper's iteration, which unlike the package's default copes with components."""
    A = sparse.csr_matrix(A, dtype=float)
    nodes, classes = np.array(list(known)), np.array(list(known.values()))
    return graphlearning.ssl.poisson(A, solver="gradient_descent").fit_predict(nodes, classes)


METHODS = {"sdp_communities": ours, "harmonic function": harmonic, "Poisson learning": poisson}


def draw(truth, share, seed):
    """A `share` of the nodes and one of each class, with their classes."""
    rng = np.random.default_rng(seed)
    nodes = rng.choice(len(truth), round(share * len(truth)), replace=False).tolist()
    nodes += [int(rng.choice(np.flatnonzero(truth == own))) for own in np.unique(truth)]
    return {node: int(truth[node]) for node in nodes}


def accuracies(A, truth, share, arguments):
    """For each draw and method, the share of the other nodes that it gets right."""
    table = []
    for seed in range(arguments.first_draw, arguments.first_draw + arguments.draws):
        known = draw(truth, share, [seed, len(truth)])
        others = np.setdiff1d(np.arange(len(truth)), list(known))
        table.append([(method(A, known) == truth)[others].mean() for method in METHODS.values()])
    return np.array(table)


def labelled(folder):
    """The matrix and the classes of each labelled graph that is large enough."""
    return {
        name: (nx.to_scipy_sparse_array(G, dtype=float), as_labels(truth, G))
        for name, (G, truth) in graphs(folder).items()
        if len(G) >= LEAST_NODES
    }


def _cells(table):
    return [f"{x:.3f}" for x in np.mean(table, axis=0)]


def real(arguments):
    """Accuracy with 2% of the nodes and one of each class known."""
    header("graph", *METHODS)
    tables = []
    for name, (A, truth) in labelled(arguments.data).items():
        tables.append(accuracies(A, truth, 0.02, arguments))
        row(name, *_cells(tables[-1]))
    by_draw = np.mean(tables, axis=0)
    row("**mean**", *_cells(by_draw))
    row("its standard error", *(f"{x:.3f}" for x in by_draw.std(axis=0) / len(by_draw) ** 0.5))


def shares(arguments):
    """Mean accuracy on the same graphs, by the share that is known beside one of each class."""
    header("known", *METHODS)
    cases = labelled(arguments.data).values()
    for share in 0, 0.1, 0.5:
        tables = [accuracies(A, truth, share, arguments) for A, truth in cases]
        row(f"{share:.0%}", *_cells(np.vstack(tables)))


def planted(arguments):
    """Accuracy on planted graphs of 3,000 nodes and mean degree 8, with 2% known."""
    header("classes", "Kesten-Stigum ratio", *METHODS)
    for k, ratio in (2, 0.7), (2, 1.5), (5, 0.7), (5, 1.5), (5, 3), (20, 3):
        A, truth = planted_array(3000, k, *densities_at(3000, k, 8, ratio), seed=0)
        linked = A.sum(axis=1) > 0  # Poisson learning divides by the degrees
        row(k, ratio, *_cells(accuracies(A[linked][:, linked], truth[linked], 0.02, arguments)))


def speed(arguments):
    """Seconds with 2% known and with none. A real graph's classes are its own communities."""
    header("graph", "nodes", "classes", "with labels", "without", "accuracy")
    cases = {name: labelled(arguments.data)[name] for name in ("email-Eu-core", "pubmed")}
    for k in 4, 42:
        n = 7_140 * 42
        cases[f"planted, {k}"] = planted_array(n, k, *densities_at(n, k, 8, 3), seed=0)
    cases["com-DBLP"] = nx.to_scipy_sparse_array(load(arguments.data, "com-DBLP")), None
    nx_planted.sdp_communities(cases["pubmed"][0], 3)  # loads the kernels
    for name, (A, given) in cases.items():
        n, k = A.shape[0], 42 if given is None else int(given.max()) + 1
        found, without = timed(nx_planted.sdp_communities, A, k)
        truth = as_labels(found, range(n)) if given is None else given
        classes, seconds = timed(ours, A, known := draw(truth, 0.02, 0))
        accuracy = np.delete(classes == truth, list(known)).mean()
        row(name, f"{n:,}", k, f"{seconds:.2f}", f"{without:.2f}", f"{accuracy:.3f}")


def _add_draws(command):
    command.add_argument("--draws", type=int, default=10, help="draws of the known nodes")
    command.add_argument("--first-draw", type=int, default=0, help="the seed of the first")


if __name__ == "__main__":
    sections(__doc__, [real, shares, planted, speed], extend=_add_draws)

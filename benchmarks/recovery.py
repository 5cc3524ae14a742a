"""Agreement with known labels, and the answer when there are none."""

import networkx as nx
import numpy as np
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_mutual_info_score

import nx_planted
from benchmarks import synthetic, tools
from benchmarks.common import header, largest_component, load, load_truth, row, sections, timed
from benchmarks.synthetic import as_labels

LABELLED = (
    "karate",
    "dolphins",
    "football",
    "polbooks",
    "polblogs",
    "email-Eu-core",
    "cora",
    "citeseer",
)
NEAR_THRESHOLD = (2, 5, 1.3), (2, 10, 1.5), (4, 10, 1.5), (10, 16, 2)


def _labelled(folder):
    for name in LABELLED:
        yield name, (G := load(folder, name)), load_truth(folder, name, G)


def _generated():
    for model in (1000, 50, 20, 0.6, 0.01), (2000, 4, 500, 0.012, 0.0015):
        G = largest_component(nx_planted.planted_cluster_graph(*model, seed=1))
        yield (
            f"planted, {model[1]} of {model[2]}",
            G,
            [block & set(G) for block in G.graph["partition"]],
        )
    for mixing in 0.3, 0.45:
        sizes = {"average_degree": 15, "max_degree": 60, "min_community": 20, "max_community": 100}
        G = nx.LFR_benchmark_graph(2000, 2.5, 1.5, mixing, **sizes, seed=1)
        G.remove_edges_from(list(nx.selfloop_edges(G)))
        yield (
            f"LFR, mu = {mixing}",
            G,
            list({frozenset(nodes) for _, nodes in G.nodes(data="community")}),
        )


def _spectral(G, k, seed):
    model = SpectralClustering(
        k, affinity="precomputed", assign_labels="cluster_qr", random_state=seed
    )
    return tools.groups(G, model.fit_predict(nx.to_numpy_array(G)))


def agreement(arguments):
    """Adjusted mutual information with the labels, as means over three seeds."""
    methods = {
        "sdp_communities": lambda G, k, seed: nx_planted.sdp_communities(G, seed=seed),
        "Louvain": lambda G, k, seed: tools.networkx_louvain(G, seed),
        "Leiden": lambda G, k, seed: tools.igraph_leiden(G, seed),
        "Infomap": lambda G, k, seed: tools.infomap(G, seed),
        "spectral, told k": _spectral,
    }
    header("graph", *methods)
    for graphs in _labelled(arguments.data), _generated():
        table = []
        for name, G, truth in graphs:
            found = [
                [as_labels(method(G, len(truth), seed), G) for seed in range(3)]
                for method in methods.values()
            ]
            table.append(
                [
                    np.mean([adjusted_mutual_info_score(as_labels(truth, G), x) for x in runs])
                    for runs in found
                ]
            )
            row(name, *(f"{score:.3f}" for score in table[-1]))
        row("mean", *(f"{score:.3f}" for score in np.mean(table, axis=0)))


def given_k(arguments):
    """The share of nodes misclassified, with the true k given."""
    functions = nx_planted.sdp_communities, nx_planted.modularity_sdp_communities
    header("graph", *(function.__name__ for function in functions))
    table = []
    for name, G, truth in _labelled(arguments.data):
        table.append(
            [nx_planted.misclassified(truth, f(G, len(truth))) / len(G) for f in functions]
        )
        row(name, *(f"{rate:.3f}" for rate in table[-1]))
    row("mean", *(f"{rate:.4f}" for rate in np.mean(table, axis=0)))


def threshold(_):
    """Overlap near the Kesten-Stigum threshold at n = 20,000, as means over five graphs."""
    names = "sdp_communities(G, k)", "Bethe Hessian", "BP, true parameters", "most probable"
    header("k, degree, SNR", *names, "calibration error", "k found at SNR 2")
    for k, degree, snr in NEAR_THRESHOLD:
        p, q = synthetic.densities_at(20_000, k, degree, snr)
        table, counts = [], []
        for seed in range(5):
            adjacency, truth = synthetic.planted_array(20_000, k, p, q, seed)
            found = nx_planted.sdp_communities(adjacency, k)
            chances = np.array(list(nx_planted.membership_probabilities(adjacency, found).values()))
            best = synthetic.belief_propagation(adjacency, truth, p, q).argmax(axis=1)
            labels = (
                as_labels(found, range(20_000)),
                synthetic.bethe_hessian(adjacency, k),
                best,
                chances.argmax(axis=1),
            )
            confidence = chances.max(axis=1)
            surplus = np.bincount(
                (10 * confidence).astype(int), confidence - synthetic.matched(labels[-1], truth)
            )
            table.append(
                [*(synthetic.overlap(x, truth) for x in labels), np.abs(surplus).sum() / 20_000]
            )
            clearer = synthetic.planted_array(
                20_000, k, *synthetic.densities_at(20_000, k, degree, 2), seed
            )[0]
            giant = max(nx.connected_components(nx.from_scipy_sparse_array(clearer)), key=len)
            counts.append(sum(bool(nodes & giant) for nodes in nx_planted.sdp_communities(clearer)))
        row(f"{k}, {degree}, {snr}", *(f"{x:.3f}" for x in np.mean(table, axis=0)), counts)


def _null_graph(rng, largest):
    """Erdos-Renyi or a heavy-tailed configuration model, half of them with random weights."""
    n, degree = int(100 * (largest / 100) ** rng.random()), rng.choice([3, 5, 10, 20])
    seed = int(rng.integers(2**31))
    if rng.random() < 0.5:
        G = nx.gnm_random_graph(n, n * degree // 2, seed)
    else:
        degrees = np.minimum(degree / 3 * (1 + rng.pareto(1.5, n)), n / 4).round().astype(int)
        degrees[0] += degrees.sum() % 2
        G = nx.Graph(nx.configuration_model(degrees, seed=seed))
    if rng.random() < 0.5:
        nx.set_edge_attributes(
            G, dict(zip(G.edges, rng.lognormal(size=G.size()), strict=True)), "weight"
        )
    return G


def nulls(arguments):
    """Graphs without communities."""
    rng = np.random.default_rng(0)
    graphs = (_null_graph(rng, 5000) for _ in range(100))
    quiet = sum(
        len(nx_planted.sdp_communities(G)) == nx.number_connected_components(G) for G in graphs
    )
    print(f"No structure reported in {quiet} of 100 graphs of 100 to 5,000 nodes")
    pvalues = [
        nx_planted.community_test(_null_graph(rng, 300), trials=39, seed=i).pvalue
        for i in range(400)
    ]
    print(f"community_test rejects {np.mean(np.array(pvalues) <= 0.05):.1%} of 400 at the 5% level")
    for name in "football", "polblogs":
        result, seconds = timed(nx_planted.community_test, load(arguments.data, name))
        print(f"{name}: p = {result.pvalue} in {seconds:.1f} s")


def choosing(arguments):
    """Seconds of sdp_communities(G), over those with the chosen model given."""
    header("graph", "communities", "chosen", "given", "ratio")
    for name in (
        *LABELLED,
        "jazz",
        "netscience",
        "power",
        "pgp",
        "ca-CondMat",
        "email-Enron",
        "com-DBLP",
    ):
        G = load(arguments.data, name)
        fit, repeats = nx_planted.fit_planted_partition(G), 1 if len(G) > 100_000 else 3
        model = {"penalty": fit.penalty, "degree_corrected": fit.degree_corrected}
        chosen = timed(nx_planted.sdp_communities, G, repeats=repeats)[1]
        given = timed(nx_planted.sdp_communities, G, fit.k, **model, repeats=repeats)[1]
        row(name, len(fit.communities), f"{chosen:.3f}", f"{given:.3f}", f"{chosen / given:.1f}")


if __name__ == "__main__":
    sections(__doc__, [agreement, given_k, threshold, nulls, choosing])

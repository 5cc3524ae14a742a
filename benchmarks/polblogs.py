"""The talk's study of the political blogs, from the original polblogs.gml."""

from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from sklearn.cluster import KMeans

import nx_planted
from benchmarks.common import header, largest_component, parser, row, timed


def read_blogs(path):
    """The largest component without directions, repeats or loops, and its two camps."""
    # The file repeats some arcs without saying so, which NetworkX refuses.
    text = Path(path).read_text().replace("directed 1", "directed 1\n  multigraph 1", 1)
    G = nx.Graph(nx.parse_gml(text, label="id"))
    G.remove_edges_from(list(nx.selfloop_edges(G)))
    G = largest_component(G)
    return G, list(nx.utils.groups(nx.get_node_attributes(G, "value")).values())


def as_in_the_talk(fit, G, **model):
    """The program without a constraint from k, and then k-means with two centres."""
    result = fit(G, method="admm", refine=False, tol=1e-4, **model)
    labels = KMeans(2, n_init=10, random_state=0).fit_predict(result.embedding)
    return list(nx.utils.groups(dict(zip(result.nodes, labels, strict=True))).values())


def main():
    command = parser(__doc__, data=False)
    command.add_argument("gml", type=Path)
    command.add_argument("--figure", type=Path, help="where to save the degree histogram")
    arguments = command.parse_args()
    G, truth = read_blogs(arguments.gml)
    degrees = np.array([degree for _, degree in G.degree])
    print(f"{len(G):,} nodes and {G.size():,} edges (the talk: 1,222 and 16,714)")
    figures = f"max {degrees.max()}, mean {degrees.mean():.0f}, median {np.median(degrees):.0f}"
    print(f"Degrees: {figures} (the talk: 351, 27, 13)")
    if arguments.figure:
        plt.hist(degrees, bins=70)
        plt.gca().set(xlabel="degree", ylabel="blogs")
        plt.savefig(arguments.figure)

    nx_planted.maximize_modularity(nx.gnm_random_graph(100, 300, seed=1))
    header("program", "the talk", "its procedure", "k = 2, refine=False", "k = 2")
    for name, reported, fit, model in [
        (
            "constant penalty",
            195,
            nx_planted.fit_planted_partition,
            {"penalty": np.median(degrees) / len(G)},
        ),
        ("modularity", 62, nx_planted.maximize_modularity, {}),
    ]:
        runs = [timed(as_in_the_talk, fit, G, **model)]
        for refine in False, True:
            result, seconds = timed(fit, G, 2, refine=refine, **model)
            runs.append((result.communities, seconds))
        row(
            name,
            reported,
            *(f"{nx_planted.misclassified(truth, found)} ({s:.1f} s)" for found, s in runs),
        )
    print(f"\nModularity with k = 2: {result.objective:.5f}, at most {result.upper_bound:.5f}")
    chosen = nx_planted.sdp_communities(G, 2)
    print(f"sdp_communities(G, 2) misclassifies {nx_planted.misclassified(truth, chosen)}")


if __name__ == "__main__":
    main()

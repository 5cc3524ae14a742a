"""Modularity against time, beside other tools. Every tool starts from the same nx.Graph."""

import gc
import pickle
import tempfile
from itertools import product
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

from benchmarks import tools
from benchmarks.common import apart, header, load, row, sections, timed

LARGE = "ca-GrQc", "power", "pgp", "ca-CondMat", "as-22july06", "email-Enron", "com-DBLP"
TOOLS = {
    "nx_planted": tools.planted,
    "one non-zero": tools.planted_one_nonzero,
    "igraph": tools.igraph_leiden,
    "igraph, 2 rounds": tools.igraph_two_rounds,
    "leidenalg": tools.leidenalg,
    "sdp-clustering": tools.sdp_clustering,
    "NetworKit": tools.networkit_louvain,
    "nx Louvain": tools.networkx_louvain,
    "nx Leiden": tools.networkx_leiden,
}
SEEDS = 3


def _measure(path, tool, seconds):
    """Mean modularity and seconds, over as many of the seeds as `seconds` allows."""
    tool(
        nx.Graph(nx.ring_of_cliques(300, 6)) if "planted" in tool.__name__ else nx.path_graph(9), 0
    )
    G, runs = pickle.loads(path.read_bytes()), []
    gc.freeze()  # or the collector charges each tool for scanning the graph
    while (
        len(runs) < SEEDS
        and sum(taken for _, taken in runs) * (1 + 1 / max(len(runs), 1)) < seconds
    ):
        runs.append(timed(tool, G, len(runs)))
    return np.mean([(nx.community.modularity(G, found), taken) for found, taken in runs], axis=0)


def large(arguments):
    """Modularity (seconds), as means over three seeds. A dash is a timeout or a missing tool."""
    header("graph", *arguments.tools)
    results = dict.fromkeys(product(LARGE, TOOLS))
    for name in LARGE:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "graph")).write_bytes(pickle.dumps(load(arguments.data, name)))
            for tool in arguments.tools:
                try:
                    limit = arguments.timeout
                    results[name, tool] = apart(
                        _measure, path, TOOLS[tool], limit * 0.6, seconds=limit
                    )
                except ModuleNotFoundError:
                    results[name, tool] = None
        row(
            name,
            *(
                "-" if (x := results[name, tool]) is None else f"{x[0]:.4f} ({x[1]:.2g})"
                for tool in arguments.tools
            ),
        )
    for tool in sorted({"igraph", "nx Louvain"} & set(arguments.tools)):
        pairs = [(results[name, "nx_planted"], results[name, tool]) for name in LARGE]
        ratios = [peer[1] / ours[1] for ours, peer in pairs if peer is not None]
        gain = min(ours[0] - peer[0] for ours, peer in pairs if peer is not None)
        print(
            f"\n{tool} over ours: {geometric_mean(ratios):.2f} times in the geometric mean,",
            end=" ",
        )
        print(f"{min(ratios):.1f} at least; our least gain is {gain:+.5f}")
    _plot(results, arguments.figure)


def _plot(results, path):
    _, axes = plt.subplots(2, 4, figsize=(11, 5), layout="constrained")
    for ax, name in zip(axes.flat, LARGE, strict=False):
        for (color, tool), marker in zip(enumerate(TOOLS), "*Xoovs^DP", strict=True):
            if (point := results[name, tool]) is not None:
                size = 140 if color == 0 else 36
                ax.scatter(point[1], point[0], s=size, c=f"C{color}", marker=marker, label=tool)
        ax.set(title=name, xscale="log", xlabel="seconds", ylabel="modularity")
        ax.tick_params(which="minor", labelbottom=False)
    axes[-1, -1].axis("off")
    axes[-1, -1].legend(*axes[0, 0].get_legend_handles_labels(), loc="center", frameon=False)
    plt.savefig(path, dpi=90)


def small(arguments):
    """Modularity on the smaller graphs, beside the best of ten leidenalg runs to convergence."""
    header("graph", "nx_planted, mean", "leidenalg, best", "difference")
    names = sorted(
        path.name.removesuffix(".edges.gz") for path in arguments.data.glob("*.edges.gz")
    )
    for name in ["karate", *(name for name in names if name not in LARGE)]:
        G = load(arguments.data, name)
        ours = np.mean(
            [nx.community.modularity(G, tools.planted(G, seed)) for seed in range(SEEDS)]
        )
        best = max(nx.community.modularity(G, tools.leidenalg(G, seed, -1)) for seed in range(10))
        row(name, f"{ours:.5f}", f"{best:.5f}", f"{ours - best:+.5f}")


def _options(command):
    command.add_argument("--timeout", type=float, default=55, help="seconds for a tool on a graph")
    command.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    command.add_argument("--figure", type=Path, default="peers.png")


if __name__ == "__main__":
    sections(__doc__, [large, small], extend=_options)

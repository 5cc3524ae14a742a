"""Modularity against time, beside other tools. Every tool starts from the same nx.Graph."""

import gc
import math
import pickle
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

import nx_planted
from benchmarks import tools
from benchmarks.common import apart, header, load, row, sections, timed

LARGE = "ca-GrQc", "power", "pgp", "ca-CondMat", "as-22july06", "email-Enron", "com-DBLP"
OURS = {
    "effort=0": partial(tools.planted, effort=0),
    "default": tools.planted,
    "effort=8": partial(tools.planted, effort=8),
}
PEERS = {
    "one non-zero": tools.planted_one_nonzero,
    "igraph": tools.igraph_leiden,
    "igraph, 2 rounds": tools.igraph_two_rounds,
    "leidenalg": tools.leidenalg,
    "sdp-clustering": tools.sdp_clustering,
    "NetworKit": tools.networkit_louvain,
    "nx Louvain": tools.networkx_louvain,
    "nx Leiden": tools.networkx_leiden,
}
TOOLS = OURS | PEERS
RIVALS = (
    ("effort=0", "igraph, 2 rounds"),
    ("effort=0", "NetworKit"),
    ("default", "igraph"),
    ("default", "nx Louvain"),
)
SEEDS = 5

# Mean modularity and seconds, by graph and tool, for the figure.
POINTS = {}


def _measure(path, tool, seconds):
    """Mean modularity and seconds, over as many of the seeds as `seconds` allows."""
    tool(nx.Graph(nx.ring_of_cliques(300, 6)), 0)
    G, runs = pickle.loads(path.read_bytes()), []
    gc.freeze()  # or the collector charges each tool for scanning the graph
    while (
        len(runs) < SEEDS
        and sum(taken for _, taken in runs) * (1 + 1 / max(len(runs), 1)) < seconds
    ):
        runs.append(timed(tool, G, len(runs)))
    return _means(G, runs)


def _means(G, runs):
    return np.mean([(nx.community.modularity(G, found), taken) for found, taken in runs], axis=0)


def _cell(name, tool):
    point = POINTS.get((name, tool))
    return "-" if point is None else f"{point[0]:.5f} ({point[1]:.2g})"


def large(arguments):
    """Modularity (seconds), as means over five seeds. A dash is a timeout or a missing tool."""
    header("graph", *arguments.tools)
    for name in LARGE:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "graph")).write_bytes(pickle.dumps(load(arguments.data, name)))
            for tool in arguments.tools:
                limit = arguments.timeout * (1 if tool in ("igraph", *OURS) else 0.3)
                with suppress(ModuleNotFoundError):
                    job = _measure, path, TOOLS[tool], limit
                    POINTS[name, tool] = apart(*job, seconds=limit + arguments.timeout / 2)
        row(name, *(_cell(name, tool) for tool in arguments.tools))
    header("ours", "peer", "its time over ours, geometric mean", "at least", "our least gain")
    for ours, peer in RIVALS:
        pairs = [(POINTS.get((name, ours)), POINTS.get((name, peer))) for name in LARGE]
        if pairs := [pair for pair in pairs if pair[0] is not None and pair[1] is not None]:
            ratios = [other[1] / own[1] for own, other in pairs]
            gain = min(own[0] - other[0] for own, other in pairs)
            row(ours, peer, f"{geometric_mean(ratios):.2f}", f"{min(ratios):.2f}", f"{gain:+.5f}")


def long(arguments):
    """Modularity (seconds) at an infinite effort, over five seeds, beside a minute of VieClus."""
    header("graph", "3 s", "10 s", "60 s", "VieClus, 60 s")
    tools.planted(nx.ring_of_cliques(300, 6), 0, effort=2)
    for name in LARGE[1:]:
        G, is_huge = load(arguments.data, name), name == LARGE[-1]
        gc.freeze()
        for seconds in (60,) if is_huge else (3, 10):
            # The limit leaves room for building the sets, so that the whole call fits the time.
            job = partial(tools.planted, G, effort=math.inf, time_limit=0.98 * seconds)
            seeds = arguments.long_seeds if is_huge else SEEDS
            POINTS[name, f"{seconds} s"] = _means(G, [timed(job, seed) for seed in range(seeds)])
        runs = [timed(tools.vieclus, G, seed, 60) for seed in range(arguments.long_seeds)]
        POINTS[name, "VieClus"] = _means(G, runs)
        row(name, *(_cell(name, tool) for tool in ("3 s", "10 s", "60 s", "VieClus")))


def figure(arguments):
    """The figure of whatever the parts before it have measured."""
    _, axes = plt.subplots(2, 4, figsize=(12, 5.5), layout="constrained")
    for ax, name in zip(axes.flat, LARGE, strict=False):
        ours = [POINTS.get((name, tool)) for tool in (*OURS, "3 s", "10 s", "60 s")]
        ours = sorted((point for point in ours if point is not None), key=lambda point: point[1])
        ax.plot(
            [x[1] for x in ours], [x[0] for x in ours], "*-", ms=9, label="nx_planted, by effort"
        )
        for color, tool in enumerate([*list(PEERS)[1:], "VieClus"], 1):
            if (point := POINTS.get((name, tool))) is not None:
                ax.scatter(*point[::-1], c=f"C{color}", marker=" oovs^DPX"[color], label=tool)
        ax.set(title=name, xscale="log", xlabel="seconds", ylabel="modularity")
        ax.tick_params(which="minor", labelbottom=False)
    axes[-1, -1].axis("off")
    axes[-1, -1].legend(*axes[0, 1].get_legend_handles_labels(), loc="center", frameon=False)
    plt.savefig(arguments.figure, dpi=90)


def small(arguments):
    """Modularity beside the best of ten converged leidenalg runs, and time over Louvain's."""
    header("graph", "nodes", "over leidenalg", "Louvain, s", "modularity", "sdp_communities")
    paths = sorted(arguments.data.glob("*.edges.gz"))
    calls = tools.networkx_louvain, tools.planted, _default_call
    ratios = []
    for name in (path.name.removesuffix(".edges.gz") for path in paths):
        if name == LARGE[-1] or len(G := load(arguments.data, name)) < 400:
            continue
        if not ratios:
            tools.planted(G, 0), _default_call(G, 0)
        gc.freeze()
        runs = [[timed(call, G, seed) for call in calls] for seed in range(SEEDS)]
        louvain, ours, default = (_means(G, own) for own in zip(*runs, strict=True))
        lead = "-"
        if len(G) < 20_000:
            found = (tools.leidenalg(G, seed, -1) for seed in range(10))
            lead = f"{ours[0] - max(nx.community.modularity(G, x) for x in found):+.5f}"
        ratios.append((len(G), ours[1] / louvain[1], default[1] / louvain[1]))
        row(name, f"{len(G):,}", lead, f"{louvain[1]:.3f}", *(f"{x:.2f}" for x in ratios[-1][1:]))
    for label, least in ("geometric mean", 0), ("above 4,000 nodes", 4_000):
        own = np.array([ratio[1:] for ratio in ratios if ratio[0] > least])
        row(label, "", "", "", *(f"{geometric_mean(column):.2f}" for column in own.T))


def _default_call(G, seed):
    return nx_planted.sdp_communities(G, seed=seed)


def _options(command):
    command.add_argument("--timeout", type=float, default=50, help="seconds for a tool on a graph")
    command.add_argument("--long-seeds", type=int, default=SEEDS, help="for the runs of a minute")
    command.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    command.add_argument("--figure", type=Path, default="peers.png")


if __name__ == "__main__":
    sections(__doc__, [large, long, figure, small], extend=_options)

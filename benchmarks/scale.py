"""Time and memory at the extremes: a new process, hard small graphs, and a million nodes."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import networkx as nx
from scipy import sparse

import nx_planted
from benchmarks.common import apart, header, load, peak_gigabytes, row, sections, timed
from benchmarks.synthetic import as_labels, matched, planted_array

DEFAULT_CALLS = nx_planted.modularity_sdp_communities, nx_planted.sdp_communities


def startup(_):
    """Seconds for a new process that answers on karate."""

    def run(code, cache):
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", code], check=True, env=environment)

    header("call", "first, compiling", "later", "import networkx, sklearn.cluster")
    for function in DEFAULT_CALLS:
        code = (
            f"import networkx as nx, nx_planted as p; p.{function.__name__}(nx.karate_club_graph())"
        )
        with tempfile.TemporaryDirectory() as cache:
            base = timed(run, "import networkx, sklearn.cluster", cache, repeats=5)[1]
            first, later = timed(run, code, cache)[1], timed(run, code, cache, repeats=5)[1]
        row(
            function.__name__,
            f"{first:.1f} ({first / base:.1f}x)",
            f"{later:.2f} ({later / base:.1f}x)",
            f"{base:.2f}",
        )


def small(arguments):
    """Seconds for default calls up to 1,500 nodes, and their multiple of those on polblogs."""
    blogs = load(arguments.data, "polblogs")
    graphs = {
        "polblogs": blogs,
        "sparse random": nx.gnm_random_graph(1500, 3000, seed=1),
        "random": nx.gnm_random_graph(1500, 30_000, seed=1),
        "dense random": nx.gnp_random_graph(1500, 0.5, seed=1),
        "complete": nx.complete_graph(1500),
        "path": nx.path_graph(1500),
        "star": nx.star_graph(1499),
        "many components": nx.gnm_random_graph(1500, 800, seed=1),
    }
    header("graph", *(function.__name__ for function in DEFAULT_CALLS))
    bases = [timed(function, blogs, repeats=5)[1] for function in DEFAULT_CALLS]
    for name, G in graphs.items():
        seconds = [timed(function, G, repeats=3)[1] for function in DEFAULT_CALLS]
        row(name, *(f"{s:.2f} ({s / base:.1f}x)" for s, base in zip(seconds, bases, strict=True)))
    louvain = timed(nx.community.louvain_communities, blogs, seed=0, repeats=5)[1]
    print(f"\nLouvain on polblogs: {louvain:.2f}")


def _measure_admm(clusters, p, q):
    G = nx_planted.planted_cluster_graph(5000, clusters, 5000 // clusters, p, q, seed=1)
    nx_planted.maximize_modularity(nx.gnm_random_graph(100, 300, seed=1))
    before = peak_gigabytes()
    result, seconds = timed(nx_planted.maximize_modularity, G, method="admm")
    return result, seconds, (peak_gigabytes() - before) * 1e9 / 5000**2


def admm(_):
    """method="admm" on planted graphs of 5,000 nodes."""
    header("clusters, p, q", "seconds", "bytes / n^2", "iterations", "gap")
    for model in (5, 0.05, 0.003), (10, 0.03, 0.002):
        result, seconds, memory = apart(_measure_admm, *model)
        row(model, f"{seconds:.1f}", f"{memory:.0f}", result.solver.iterations, f"{result.gap:.1e}")


def _measure_array(path, function, k):
    function(planted_array(4000, 4, 0.01, 0.002, 1)[0], k and 4)
    adjacency = sparse.load_npz(path)
    communities, seconds = timed(function, adjacency, k)
    return as_labels(communities, range(adjacency.shape[0])), seconds, peak_gigabytes()


def million(_):
    """Planted graphs of mean degree 20, with 70% of the edges inside clusters, as arrays."""
    header("clusters", "k", "call", "nodes", "seconds", "growth", "GB", "found", "right")
    for clusters, k in (10, 10), (1000, None):
        seconds = {}
        for n in 100_000, 1_000_000:
            adjacency, truth = planted_array(
                n, clusters, 14 * clusters / n, 6 / (n - n // clusters), 1
            )
            with tempfile.TemporaryDirectory() as folder:
                sparse.save_npz(path := Path(folder, "graph.npz"), adjacency, compressed=False)
                for function in DEFAULT_CALLS:
                    labels, now, memory = apart(_measure_array, path, function, k)
                    growth = now / seconds.setdefault(function, now)
                    figures = f"{now:.1f}", f"{growth:.1f}x", f"{memory:.1f}", labels.max() + 1
                    row(
                        clusters,
                        k,
                        function.__name__,
                        f"{n:,}",
                        *figures,
                        f"{matched(labels, truth).mean():.4f}",
                    )


if __name__ == "__main__":
    sections(__doc__, [startup, small, admm, million])

"""The talk's figures, redrawn from simulation.

Each trial's seed comes from its place in the sweep, so any joblib backend gives the same table.
"""

import math
from pathlib import Path

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from joblib import Parallel, delayed, parallel_config

import nx_planted
from benchmarks.common import header, row, sections
from benchmarks.synthetic import densities_at
from nx_planted import plotting

METHODS = "counting", "spectral", "nuclear", "sdp", "auto"

# Where the regions' names stay clear of the dots.
LABEL_PLACES = (0.7, 0.1), (0.13, 0.29), (0.63, 0.94), (0.2, 0.94)


def _trial(model, methods, seed):
    """Whether each method recovers the clusters of one graph exactly."""
    G, (_, count, size, p, q) = nx_planted.planted_cluster_graph(*model, seed=seed), model
    found = (
        nx_planted.planted_clusters(G, count, size, method=m, p=p, q=q, tol=2e-3) for m in methods
    )
    return [
        not nx_planted.misclassified(G.graph["partition"][:count], clusters) for clusters in found
    ]


def sweep(models, methods, trials, n_jobs):
    """The number of exact recoveries for each model and method."""
    jobs = (
        delayed(_trial)(model, methods, 1000 * i + t)
        for i, model in enumerate(models)
        for t in range(trials)
    )
    return np.reshape(Parallel(n_jobs)(jobs), (len(models), trials, -1)).sum(axis=1)


def regimes(arguments):
    """Exact recoveries in 20 graphs, with one setting for each regime."""
    settings = {
        "simple": (200, 2, 80, 0.9, 0.1),
        "easy": (200, 4, 40, 0.6, 0.15),
        "hard": (36, 6, 6, 0.9, 0.2),
        "impossible": (24, 4, 6, 0.5, 0.3),
    }
    header("regime", "n, r, K, p, q", *METHODS, "mle")
    for name, model in settings.items():
        counts = sweep([model], METHODS + ("mle",) * (model[0] < 50), 20, arguments.jobs)[0]
        row(name, model, *counts, *["-"] * (model[0] >= 50))


def phases(arguments):
    """The phase diagram for a partition of 144 nodes, with p = 4 q = 2 n^-alpha."""
    n, trials = 144, 4
    points = [
        (alpha, size) for alpha in (0.15, 0.25, 0.35, 0.5, 0.7) for size in (3, 6, 12, 24, 48, 72)
    ]
    models = [(n, n // size, size, 2 * n**-alpha, n**-alpha / 2) for alpha, size in points]
    counts = sweep(models, METHODS, trials, arguments.jobs)
    figure, axes = plt.subplots(
        1, len(METHODS), figsize=(15, 3.4), layout="constrained", sharey=True
    )
    places = np.transpose([(alpha, math.log(size, n)) for alpha, size in points])
    for ax, method, successes in zip(axes, METHODS, counts.T, strict=True):
        dots = plotting.phase_diagram(ax=ax).scatter(
            *places, 45, successes / trials, cmap="Greys", vmin=0, vmax=1, edgecolor="k"
        )
        for text, place in zip(ax.texts, LABEL_PLACES, strict=True):
            text.set_position(place)
        ax.set_title(method)
        ax.label_outer()
    figure.colorbar(dots, label="share recovered exactly")
    figure.savefig(arguments.folder / "phases.png", dpi=80)
    print(
        f"Recoveries in {len(models) * trials}:",
        dict(zip(METHODS, counts.sum(axis=0).tolist(), strict=True)),
    )
    shortfall = (counts.max(axis=1) - counts[:, -1]).max()
    print(f"auto's largest shortfall at one point: {shortfall} of {trials}")


def sharp(arguments):
    """Exact recovery against the sharp threshold's ratio, at n = 2,000 and q = 2 log n / n."""
    n, trials = 2000, 12
    plt.figure(figsize=(5, 3.4), layout="constrained")
    for label, count, rates in (
        ("two clusters", 2, np.linspace(5, 12, 8)),
        ("one cluster of n / 2", 1, np.linspace(7, 17, 8)),
    ):
        models = [(n, count, n // 2, a * math.log(n) / n, 2 * math.log(n) / n) for a in rates]
        ratios = [nx_planted.recovery_limits(*model).exact_recovery.ratio for model in models]
        shares = sweep(models, ["auto"], trials, arguments.jobs)[:, 0] / trials
        plt.plot(ratios, shares, "o-", label=label)
        print(label, dict(zip(np.round(ratios, 2).tolist(), shares.round(2).tolist(), strict=True)))
    plt.axvline(1, color="0.5", ls="--")
    plt.gca().set(
        xlabel="recovery_limits(...).exact_recovery.ratio", ylabel="share recovered exactly"
    )
    plt.legend()
    plt.savefig(arguments.folder / "sharp_threshold.png", dpi=90)


def spectrum(arguments):
    """The spectrum of the centred adjacency matrix on both sides of the spectral barrier."""
    n, degree = 2000, 200
    figure, axes = plt.subplots(1, 3, figsize=(10, 2.8), layout="constrained", sharey=True)
    for ax, snr in zip(axes, (0.5, 1, 3), strict=True):
        model = n, 2, n // 2, *densities_at(n, 2, degree, snr * (1 - degree / n))
        adjacency = nx.to_numpy_array(nx_planted.planted_cluster_graph(*model, seed=1))
        values = np.linalg.eigvalsh(adjacency - adjacency.mean()) / math.sqrt(
            degree * (1 - degree / n)
        )
        ratio = nx_planted.recovery_limits(*model).kesten_stigum.ratio
        predicted = math.sqrt(ratio) + 1 / math.sqrt(ratio) if ratio > 1 else 2
        ax.hist(values, bins=60, range=(-2.5, 2.5), color="0.7")
        ax.plot(values[-1], 3, "v", label="largest eigenvalue")
        ax.axvline(predicted, color="C3", lw=0.8, label="its predicted place")
        ax.set(title=f"Kesten-Stigum ratio {ratio:.1f}", xlabel="eigenvalue / noise")
        print(f"ratio {ratio:.2f}: largest eigenvalue {values[-1]:.3f}, predicted {predicted:.3f}")
    axes[0].legend(loc="lower center")
    figure.savefig(arguments.folder / "spectrum.png", dpi=90)


def backends(_):
    """One sweep run serially, on two workers, and on a local Dask cluster."""
    from dask.distributed import Client

    models = [(60, 3, 15, p, 0.15) for p in (0.5, 0.6, 0.7, 0.8)]
    tables = [sweep(models, METHODS, 5, n_jobs) for n_jobs in (1, 2)]
    cluster = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with Client(**cluster), parallel_config("dask"):
        tables.append(sweep(models, METHODS, 5, -1))
    print(tables[0], "\nThe same on all three:", all(np.array_equal(x, tables[0]) for x in tables))


def _options(command):
    command.add_argument("--folder", type=Path, default=".", help="where to save the pictures")
    command.add_argument("--jobs", type=int, default=2)


if __name__ == "__main__":
    sections(__doc__, [regimes, phases, sharp, spectrum, backends], data=False, extend=_options)

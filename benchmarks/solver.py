"""The ADMM solver beside SCS on the same program, called directly and through CVXPY."""

from statistics import geometric_mean

import nx_planted
from benchmarks.common import header, load, row, sections, timed
from benchmarks.scs_programs import solve_directly, solve_with_cvxpy

HEADLINE = "jazz", "usair97", "netscience", "celegans-metabolic"

# SCS is credited with its fastest formulation. Each is stopped at the best time so far.
FORMULATIONS = ("primal", 0.25), ("primal", 0.4), ("primal", 0), ("dual", 0.25)
CVXPY_SECONDS = 60
BLOGS_MULTIPLE = 550


def ours(G):
    nx_planted.maximize_modularity(G, method="admm", tol=1e-4)
    return timed(nx_planted.maximize_modularity, G, method="admm", tol=1e-4, repeats=5)


def values(arguments):
    """maximize_modularity(G, method="admm", tol=1e-4)."""
    header("graph", "nodes", "modularity", "bound", "iterations", "seconds")
    for name in (
        "karate",
        "dolphins",
        "lesmis",
        "polbooks",
        "football",
        *HEADLINE,
        "email-urv",
        "polblogs",
    ):
        result, seconds = ours(G := load(arguments.data, name))
        figures = f"{result.objective:.6f}", f"{result.upper_bound:.5f}", result.solver.iterations
        row(name, len(G), *figures, f"{seconds:.3f}")


def beside_scs(arguments):
    """Seconds beside SCS at eps 1e-4."""
    header("graph", "ours", "SCS", "ratio", "SCS's best form", "SCS's value", "SCS through CVXPY")
    ratios = {}
    for name in "karate", *HEADLINE:
        G, best = load(arguments.data, name), (300, "unfinished", float("nan"))
        seconds = ours(G)[1]
        for form, power in FORMULATIONS:
            options = {"form": form, "degree_power": power, "seconds": best[0]}
            (value, is_solved), taken = timed(
                solve_directly, G, **options, repeats=5 if len(G) < 50 else 1
            )
            best = min(best, (taken, f"{form}, p = {power}", value)) if is_solved else best
        repeats = 3 if len(G) < 50 else 1
        (_, is_solved), modelled = timed(
            solve_with_cvxpy, G, seconds=CVXPY_SECONDS, repeats=repeats
        )
        ratios[name] = best[0] / seconds
        figures = (
            f"{seconds:.3f}",
            f"{best[0]:.3g}",
            f"{ratios[name]:.3g}",
            best[1],
            f"{best[2]:.5f}",
        )
        row(name, *figures, f"{'' if is_solved else '> '}{modelled:.3g}")
    print(
        f"\nGeometric mean without karate: {geometric_mean(ratios[name] for name in HEADLINE):.0f}"
    )


def blogs(arguments):
    """Political blogs, with SCS capped."""
    G = load(arguments.data, "polblogs")
    seconds, (form, power) = ours(G)[1], FORMULATIONS[0]
    options = {"form": form, "degree_power": power, "seconds": BLOGS_MULTIPLE * seconds}
    (value, is_solved), taken = timed(solve_directly, G, **options)
    header("ours", "SCS", "ratio", "SCS finished", "SCS's value")
    row(f"{seconds:.2f}", f"{taken:.0f}", f"{taken / seconds:.0f}", is_solved, f"{value:.5f}")


if __name__ == "__main__":
    sections(__doc__, [values, beside_scs, blogs])

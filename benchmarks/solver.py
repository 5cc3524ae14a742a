"""The ADMM solver beside SCS on the same program, called directly and through CVXPY."""

from statistics import geometric_mean

import nx_planted
from benchmarks.common import header, load, row, sections, timed
from benchmarks.scs_programs import solve_directly, solve_with_cvxpy

HEADLINE = "jazz", "usair97", "netscience", "celegans-metabolic"

# Beside the program as written, SCS gets it under our own row scaling and in dual form, and is
# credited with the fastest. Each of these is stopped at the best time so far.
FORMULATIONS = ("primal", 0.35), ("primal", 0.25), ("dual", 0.35)
SCS_SECONDS = 35
BLOGS_MULTIPLE = 510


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
    """SCS's seconds at eps 1e-4, and in brackets their multiple of ours."""
    header("graph", "ours", "through CVXPY", "as written", "best form", "which", "SCS's value")
    ratios = []
    for name in "karate", *HEADLINE:
        G = load(arguments.data, name)
        seconds, repeats = ours(G)[1], 5 if name == "karate" else 1
        modelled = timed(solve_with_cvxpy, G, seconds=SCS_SECONDS, repeats=repeats)
        written = timed(solve_directly, G, "primal", 0, seconds=SCS_SECONDS, repeats=repeats)
        best, which = written, "as written"
        for form, power in FORMULATIONS:
            run = timed(solve_directly, G, form, power, seconds=best[1], repeats=repeats)
            if run[0][1] and run[1] < best[1]:
                best, which = run, f"{form}, p = {power}"
        runs = modelled, written, best
        cells = [f"{'' if done else '> '}{s:.3g} ({s / seconds:.3g})" for (_, done), s in runs]
        row(name, f"{seconds:.3f}", *cells, which, f"{best[0][0]:.5f}")
        ratios.append([taken / seconds for _, taken in runs])
    means = [f"({geometric_mean(column):.0f})" for column in zip(*ratios[1:], strict=True)]
    row("geometric mean without karate", "", *means, "", "")


def blogs(arguments):
    """Political blogs, with SCS capped."""
    G = load(arguments.data, "polblogs")
    seconds, (form, power) = ours(G)[1], FORMULATIONS[0]
    (value, is_solved), taken = timed(
        solve_directly, G, form, power, seconds=BLOGS_MULTIPLE * seconds
    )
    header("ours", "SCS", "ratio", "SCS finished", "SCS's value")
    row(f"{seconds:.2f}", f"{taken:.0f}", f"{taken / seconds:.0f}", is_solved, f"{value:.5f}")


if __name__ == "__main__":
    sections(__doc__, [values, beside_scs, blogs])

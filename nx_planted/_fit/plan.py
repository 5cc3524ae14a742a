"""What runs on a problem of a given size, and for how long.

Every threshold between methods and every budget of a community call is here. Budgets count
work, never seconds, so that answers repeat.
"""

import math
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from nx_planted._bounds.certificate import LanczosSteps
from nx_planted._core.arrays import Flags, Integers, Labels
from nx_planted._fit.options import Options
from nx_planted._inputs.network import Network
from nx_planted._models.selection import Survey
from nx_planted._problem.problem import Problem
from nx_planted._relax.group_program import GroupBudget
from nx_planted._search.population import MEMBERS
from nx_planted._search.search import Generations

# Up to this many nodes quality comes before speed, and "auto" gets its bound from ADMM.
SMALL_NODES = 1_500

# Up to this many, it rounds ADMM's solution too. Above, the search does as well in far less time.
ROUNDED_ADMM_NODES = 250

# From this many nodes and matrix entries, a pass is too costly to spend on a small chance of gain.
HUGE_SIZE = 5_000_000

# The counted work that "auto" gives to ADMM: under a second.
AUTO_ADMM_WORK = 2.0e10

# The counted work that "cuts" and "exact" give to triangle inequalities: about half a minute.
CUTS_WORK = 3.0e12

# Above this many communities, dense rows would be too long to pay.
MAX_DENSE_ROW_COMMUNITIES = 24

# Sweeps of belief propagation over doubtful labels, and of sparse rows that no search follows.
BELIEF_SWEEPS = 20
UNREFINED_SWEEPS = 50

# Refinement gets one generation, and more for this many nodes and entries in all.
GENERATION_BUDGET = 60_000
NODES_PER_GENERATION = 10

# On small graphs it ends when this many generations in a row have gained nothing.
SMALL_GENERATIONS, SMALL_PATIENCE, SMALL_GAIN = 16, 5, 1e-11

# On large ones, generations that gain less than `LARGE_GAIN` may cost only so much in all.
LARGE_GENERATIONS, LARGE_PATIENCE_BUDGET, LARGE_GAIN = 3, 35_000, 1e-4

# Limits on the sizes make a rugged landscape, so a small graph gets a population by default: for
# about this many nodes and entries in all its rounds.
SIZED_ROUND_BUDGET, MOST_SIZED_ROUNDS = 15_000, 8

# Under an infinite effort, a call that reports a bound leaves it this share of the time.
BOUND_TIME_SHARE = 0.4

# A proof keeps a number for each node and community. It is cheap up to this many times the graph.
CHEAP_PROOF = 4

# Lanczos steps for a proof. A mere bound gets `BOUND_WORK` entries' worth, within the range.
PROOF_STEPS = 1_000
BOUND_WORK = 4e8
LEAST_BOUND_STEPS, MOST_BOUND_STEPS = 100, 400

# The groups number this many times the root of the graph's size, so that their multipliers are
# linear in that size. The range gives small graphs the whole relaxation.
GROUPS_PER_ROOT = 2.5
LEAST_GROUPS, MOST_GROUPS = 200, 2_500

# The rows need about an axis for each large community. Real graphs gain little beyond this many.
GROUP_ROW_WIDTH = 128

# The sweeps cover `GROUP_WORK` nodes and entries, within the range. They end early when a round
# gains less than this share of `tol`.
GROUP_WORK = 1e8
LEAST_GROUP_SWEEPS, MOST_GROUP_SWEEPS = 36, 90
LAST_GROUP_GAIN = 1e-3

# Lanczos's margin falls with the square of its steps: about 0.005 and 0.002 after these. It gets
# `BOUND_WORK` entries' worth within that range.
LEAST_GROUP_STEPS, MOST_GROUP_STEPS = 300, 500

# Within this range the groups and rows grow with the effort's fourth root, and the sweeps take the
# rest. An infinite effort cannot know its time, so it takes a middling size.
LEAST_SIZED_EFFORT, MOST_SIZED_EFFORT, INFINITE_EFFORT_SIZE = 0.06, 16, 4


# A component is fitted as a graph of its own in three cases: it has both this share and this number
# of the nodes; it has `SMALL_NODES`; or it has at least one in `FEW_COMPONENTS` of the nodes.
LARGE_COMPONENT_SHARE, LARGE_COMPONENT_NODES, FEW_COMPONENTS = 0.05, 20, 5

# Choosing a model: the replicates of a contending scale number about `REPLICATE_BUDGET` over the
# graph's size, within the range. From `COARSENED_SIZE` there are two, whose scales share work.
REPLICATE_BUDGET = 40_000
LEAST_REPLICATES, MOST_REPLICATES = 6, 16
COARSENED_SIZE = 1_000_000

# The spectrum's count is checked by belief propagation if that passes at most so many messages.
JUDGING_BUDGET = 4_000_000

# Up to this many nodes a few nats of description length decide, so the fits take more care.
CAREFUL_NODES = 200

# Classifying keeps several numbers for each node and class: about two gigabytes at this many pairs.
MOST_BELIEFS = 50_000_000


class Relaxer(Enum):
    """The ways to solve the relaxation."""

    ADMM = auto()
    DENSE_ROWS = auto()
    SPARSE_ROWS = auto()


@dataclass(frozen=True)
class Plan:
    """The driver's instructions. `generations` is None if nothing is to be refined."""

    relaxer: Relaxer
    tol: float
    stops_at_proof: bool  # a method that was asked for by name runs even if nothing is left to find
    admm_work: float
    has_cuts: bool
    cuts_work: float
    belief_sweeps: int
    row_sweeps: int
    generations: Generations | None
    is_quick: bool
    rounds: float  # of the population
    search_time: float  # the share of the time left that infinite rounds may take
    bounds_by_admm: bool
    cheap_proof_communities: float
    is_exact: bool
    lanczos_steps: LanczosSteps
    group_budget: GroupBudget | None


def plan(problem: Problem, k: int | None, options: Options, time_share: float = 1.0) -> Plan:
    """The plan for a search among the partitions into `k` sets, which may be a chosen number.

    If other parts of the caller's graph are still to come, it has only a share of the time.
    """
    method, effort = options.method, options.effort
    nodes, size = len(problem), max(problem.objective.size, 1)
    affords_admm = method == "auto" and nodes <= SMALL_NODES and effort > 0
    rounds_admm = affords_admm and (nodes <= ROUNDED_ADMM_NODES or not options.refine)
    has_cuts = method in ("cuts", "exact")
    if method == "admm" or has_cuts or rounds_admm:
        relaxer = Relaxer.ADMM
    elif k and k <= MAX_DENSE_ROW_COMMUNITIES and (effort or not options.refine):
        relaxer = Relaxer.DENSE_ROWS
    else:
        relaxer = Relaxer.SPARSE_ROWS
    bound_steps = min(max(int(BOUND_WORK / size), LEAST_BOUND_STEPS), MOST_BOUND_STEPS)
    # An ADMM that ran until the time limit would leave no time to refine its answer.
    admm_effort = effort if effort < math.inf else 1
    generations = plan_generations(nodes, size)
    # Under a greatest size, generations would triple the time of a large graph and gain little.
    if problem.sizes and problem.sizes.least == 1 and not k and nodes > SMALL_NODES:
        generations = replace(generations, most=0)
    # The start and each generation build two partitions, and a round one for each member.
    rounds = max(effort - 1, 0) * 2 * (1 + generations.most) / MEMBERS
    if problem.sizes and effort >= 1:
        rounds += min(SIZED_ROUND_BUDGET // size, MOST_SIZED_ROUNDS)
    generations = replace(generations, most=math.floor(min(effort, 1) * generations.most))
    return Plan(
        relaxer=relaxer,
        tol=options.tol,
        stops_at_proof=method in ("auto", "exact"),
        admm_work=math.inf if method == "admm" else AUTO_ADMM_WORK * admm_effort,
        has_cuts=has_cuts,
        cuts_work=CUTS_WORK * max(admm_effort, 1),
        belief_sweeps=0 if size > HUGE_SIZE else BELIEF_SWEEPS,
        row_sweeps=UNREFINED_SWEEPS,
        generations=generations if options.refine else None,
        is_quick=not effort,
        rounds=rounds if options.refine else 0,
        search_time=time_share * (1 - BOUND_TIME_SHARE * options.reports_bound),
        bounds_by_admm=affords_admm and not rounds_admm,
        cheap_proof_communities=CHEAP_PROOF * size / max(nodes, 1),
        is_exact=method == "exact",
        lanczos_steps=LanczosSteps(proof=PROOF_STEPS, bound=bound_steps),
        group_budget=_group_budget(size, options) if options.effort else None,
    )


def _group_budget(size: int, options: Options) -> GroupBudget:
    effort = options.effort
    sized = effort if effort < math.inf else INFINITE_EFFORT_SIZE
    growth = min(max(sized, LEAST_SIZED_EFFORT), MOST_SIZED_EFFORT) ** 0.25
    sweeps = min(max(GROUP_WORK / size, LEAST_GROUP_SWEEPS), MOST_GROUP_SWEEPS)
    steps = min(max(BOUND_WORK / size, LEAST_GROUP_STEPS), MOST_GROUP_STEPS)
    return GroupBudget(
        groups=int(growth * min(max(GROUPS_PER_ROOT * size**0.5, LEAST_GROUPS), MOST_GROUPS)),
        width=int(growth * GROUP_ROW_WIDTH),
        sweeps=max(sweeps * effort / growth**2, 1),
        least_gain=LAST_GROUP_GAIN * options.tol / max(effort, 1),
        lanczos_steps=int(growth**2 * steps),
    )


def plan_survey(network: Network, pieces: Labels) -> Survey:
    """The work that goes into choosing this graph's model."""
    size = max(len(network) + network.links.nnz, 1)
    affordable = min(max(2 * (REPLICATE_BUDGET // (2 * size)), LEAST_REPLICATES), MOST_REPLICATES)
    return Survey(
        replicates=2 if size > COARSENED_SIZE else affordable,
        coarsens=size > COARSENED_SIZE,
        is_careful=int(np.bincount(pieces, minlength=1).max()) <= CAREFUL_NODES,
        is_huge=size > HUGE_SIZE,
        most_judged_communities=JUDGING_BUDGET / size,
        least_telling_nodes=LARGE_COMPONENT_NODES,
    )


def is_large_component(sizes: Integers) -> Flags:
    """Whether each component, by its number of nodes, is fitted as a graph of its own."""
    least = max(LARGE_COMPONENT_SHARE * sizes.sum(), LARGE_COMPONENT_NODES)
    return sizes >= min(least, SMALL_NODES, sizes.sum() / FEW_COMPONENTS)


def plan_generations(nodes: int, size: int) -> Generations:
    """The budget of the refinement."""
    most = math.ceil(min(1 + GENERATION_BUDGET / size, 2 + nodes / NODES_PER_GENERATION))
    if nodes <= SMALL_NODES:
        return Generations(min(most, SMALL_GENERATIONS), SMALL_PATIENCE, SMALL_GAIN)
    patience = math.ceil(LARGE_PATIENCE_BUDGET / size)
    return Generations(
        min(most, LARGE_GENERATIONS), patience, LARGE_GAIN, needs_early_gain=size > HUGE_SIZE
    )

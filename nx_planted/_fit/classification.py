"""What the classes of `fixed` tell a call that is to choose its own model."""

import numpy as np

from nx_planted._core.arrays import Floats, Integers, Labels
from nx_planted._core.labels import count_of, indicators, lift
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._fit.driver import Estimate
from nx_planted._fit.options import Options
from nx_planted._fit.plan import FOLDS, MOST_BELIEFS, plan_folds
from nx_planted._fit.requests import Task
from nx_planted._fit.restriction import restricted
from nx_planted._inputs.constraints import Constraints, Rules, read_constraints
from nx_planted._inputs.network import Network
from nx_planted._models.classes import class_beliefs, implied_model
from nx_planted._models.model import Model
from nx_planted._problem.problem import Problem
from nx_planted._search.search import Search

# The search must classify the hidden nodes better than the estimate by so many standard errors.
# A smaller lead is mostly chance, and the search is usually the less accurate of the two.
LEAST_LEAD = 2.0


def classify(task: Task, rules: Rules, options: Options, run: Run) -> tuple[Model, Estimate] | None:
    """The likeliest class of each of the rules' groups, after the model that those imply.

    None if there are fewer than two classes, or too many to keep a belief in each.
    """
    network, count = task.part.network, len(rules.classes)
    if count < 2 or count * len(network) > MOST_BELIEFS:
        return None
    known = _known_classes(rules)
    classes = _likeliest(class_beliefs(network, known, run), rules, run.monitor)
    is_corrected = task.degree_corrected is not False
    model = implied_model(network, classes[rules.groups], is_corrected, task.k)
    # The other methods are asked for to maximise, and with every node known nothing is in doubt.
    is_final = options.method in ("auto", "lowrank") and len(classes) > count
    if is_final and options.refine and options.effort:
        is_final = not _search_does_better(network, model, known, run)
    return model, Estimate(classes, is_final)


def _known_classes(rules: Rules) -> Labels:
    """The number of each node's class, or -1."""
    classes = np.full(count_of(rules.groups), -1, np.int32)
    classes[list(rules.classes)] = np.arange(len(rules.classes))
    return classes[rules.groups]


def _likeliest(beliefs: Floats, rules: Rules, monitor: Monitor) -> Labels:
    """The class of each group. Of two that must stay apart the less certain one gives way."""
    beliefs = indicators(rules.groups).T @ beliefs
    classes, certainty = beliefs.argmax(axis=1).astype(np.int32), beliefs.max(axis=1)
    classes[list(rules.classes)] = np.arange(len(rules.classes))
    apart, (first, second) = rules.apart, rules.apart.nonzero()
    clashing = np.setdiff1d(first[classes[first] == classes[second]], list(rules.classes))
    for group in clashing[np.argsort(certainty[clashing], kind="stable")].tolist():
        if not monitor.proceed("classes"):
            break
        taken = classes[apart.indices[apart.indptr[group] : apart.indptr[group + 1]]]
        beliefs[group, taken] = -1
        classes[group] = beliefs[group].argmax()
    return classes


def _search_does_better(network: Network, model: Model, known: Labels, run: Run) -> bool:
    """Cross-validation: hide some known nodes, and count those that only one method gets right."""
    folds, wins, losses = _folds(known, run.rng), 0, 0
    if sum(map(len, folds)) <= LEAST_LEAD**2:  # too few to show a lead
        return False
    for hidden in folds[: plan_folds(network, count_of(known))]:
        if losses > wins or not run.monitor.proceed("cross-validating"):
            return False
        shown = known.copy()
        shown[hidden] = -1
        estimated, searched = (
            x[hidden] == known[hidden] for x in _both(network, model, shown, run)
        )
        wins, losses = wins + (searched > estimated).sum(), losses + (searched < estimated).sum()
    return bool(wins - losses > LEAST_LEAD * np.sqrt(wins + losses))


def _folds(known: Labels, rng: np.random.Generator) -> list[Integers]:
    """The known nodes, dealt out class by class. A class's only node is never hidden."""
    nodes = rng.permutation(np.flatnonzero(known >= 0))
    nodes = nodes[np.bincount(known[nodes])[known[nodes]] > 1]
    nodes = nodes[np.argsort(known[nodes], kind="stable")]
    return [nodes[fold::FOLDS] for fold in range(FOLDS)]


def _both(network: Network, model: Model, known: Labels, run: Run) -> tuple[Labels, Labels]:
    """Each node's class by the estimate, and in the best partition that a short search finds."""
    nodes = np.flatnonzero(known >= 0)
    fixed = dict(zip(nodes.tolist(), known[nodes].tolist(), strict=True))
    rules = read_constraints(Constraints(fixed=fixed), range(len(known)))
    assert rules
    estimate = class_beliefs(network, known, run).argmax(axis=1).astype(np.int32)
    problem = restricted(Problem(model.objective(network), model.k), rules)
    search, start = Search(problem, run), lift(estimate, rules.groups, len(problem))
    best = problem.best([search.polish(start), search.from_finer()])[rules.groups]
    classes = np.full(count_of(best), -1, np.int32)
    classes[best[nodes]] = known[nodes]
    return estimate, classes[best]

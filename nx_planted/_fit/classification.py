"""What the classes of `fixed` tell a call that is to choose its own model."""

import numpy as np

from nx_planted._core.arrays import Floats, Labels
from nx_planted._core.labels import count_of, indicators
from nx_planted._core.monitor import Monitor
from nx_planted._core.run import Run
from nx_planted._fit.driver import Estimate
from nx_planted._fit.options import Options
from nx_planted._fit.plan import MOST_BELIEFS
from nx_planted._fit.requests import Task
from nx_planted._inputs.constraints import Rules
from nx_planted._models.classes import class_beliefs, implied_model
from nx_planted._models.model import Model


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
    # Classes seldom follow the best cut, so a search would cost accuracy. But the other methods are
    # asked for to maximise, and with every node known nothing is in doubt.
    is_final = options.method in ("auto", "lowrank") and len(classes) > count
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

"""A longer search: a few partitions that breed, of which the stuck ones start anew."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from nx_planted._core.arrays import Labels
from nx_planted._core.labels import overlay
from nx_planted._problem.bound import OPTIMALITY_GAP
from nx_planted._search.search import Search

# More members keep more variety, but fresh starts give that for less.
MEMBERS = 4

# A member that has not improved for more rounds than this starts anew, unless it is the best.
PATIENCE = 5


@dataclass
class _Member:
    labels: Labels
    value: float
    idle_rounds: int = 0


def evolve(search: Search, start: Labels, goes_on: Callable[[int], bool]) -> tuple[Labels, int]:
    """A partition as good as the feasible `start`, and the rounds that the search `goes_on` for.

    In a round each member has a child, on a generator of its own, so threads decide nothing.
    """
    problem, run = search.problem, search.run
    members: list[_Member | None] = [_Member(start, problem.objective.value(start))]
    members += [None] * (MEMBERS - 1)
    best, rounds = start, 0
    while goes_on(rounds) and run.monitor.proceed("evolving"):
        living = [index for index, member in enumerate(members) if member]
        mates = [int(run.rng.choice([x for x in living if x != i] or [i])) for i in range(MEMBERS)]
        forks = [replace(search, run=run.fork(max(run.workers // MEMBERS, 1))) for _ in members]
        jobs = [partial(_child, forks[i], members[i], members[mates[i]]) for i in range(MEMBERS)]
        for index, child in enumerate(run.each(jobs, problem.objective.size)):
            if child:
                _admit(members, child, index, mates[index])
        fittest = max(filter(None, members), key=lambda member: member.value)
        members = [
            x if x is fittest or (x and x.idle_rounds <= PATIENCE) else None for x in members
        ]
        best, rounds = fittest.labels, rounds + 1
    return search.polish(search.recombine([best, *(x.labels for x in members if x)])), rounds


def _child(search: Search, parent: _Member | None, mate: _Member | None) -> _Member | None:
    """The two with a mutant of the parent, recombined, or a fresh start; None if infeasible."""
    if parent and mate:
        mutant = search.mutant(parent.labels, frees_nodes=search.run.rng.random() < 0.5)
        labels = search.polish(search.recombine([parent.labels, mate.labels, mutant]))
    else:
        labels = search.from_finer()
    return (
        _Member(labels, search.objective.value(labels)) if search.problem.admits(labels) else None
    )


def _admit(members: list[_Member | None], child: _Member, parent: int, mate: int) -> None:
    """Let the child replace the more similar of its parents, so that the best cannot take over."""

    def distance(index: int) -> int:
        member = members[index]
        return overlay([child.labels, member.labels])[1] if member else 0

    if own := members[parent]:
        own.idle_rounds += 1
    place = min(parent, mate, key=distance)
    rival = members[place]
    if not rival or child.value > rival.value + OPTIMALITY_GAP:
        members[place] = child

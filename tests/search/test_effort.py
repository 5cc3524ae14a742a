import math

import networkx as nx
import pytest

import nx_planted as planted
from nx_planted import Constraints, InvalidInputError, Status
from nx_planted._core import run
from nx_planted._relax import admm

HARD = nx.gnm_random_graph(300, 700, seed=1)


def test_more_effort_finds_more_and_repeats():
    def value(effort):
        found = planted.modularity_sdp_communities(HARD, effort=effort)
        return nx.community.modularity(HARD, found)

    assert value(0) < value(0.3) <= value(1) < value(10) == value(10)


@pytest.mark.parametrize(
    "call",
    [
        lambda **x: planted.modularity_sdp_communities(HARD, effort=3, **x),
        lambda **x: planted.modularity_sdp_communities(HARD, 4, effort=2, **x),
        lambda **x: planted.sdp_communities(HARD, constraints=Constraints(20, 40), **x),
        lambda **x: planted.sdp_communities(nx.les_miserables_graph(), **x),
        lambda **x: planted.sdp_hierarchy(nx.les_miserables_graph(), **x).levels[0].communities,
        lambda **x: planted.node_stability(HARD, [range(99), range(99, 300)], replicates=6, **x),
    ],
)
def test_threads_change_no_answer(call, monkeypatch):
    monkeypatch.setattr(run, "PARALLEL_SIZE", 0)
    assert call(n_jobs=1) == call() == call(n_jobs=9) == call(n_jobs=-1)
    for wrong in 0, 1.5:
        with pytest.raises(InvalidInputError, match="n_jobs"):
            call(n_jobs=wrong)


def test_one_job_starts_no_second_search(monkeypatch):
    monkeypatch.setattr(run, "PARALLEL_SIZE", 0)
    monkeypatch.delattr(run, "spread")
    found = planted.sdp_communities(nx.les_miserables_graph(), effort=2, n_jobs=1)
    assert len(found) > 1


def test_infinite_effort_searches_until_the_limit(expire_at):
    default = nx.community.modularity(HARD, planted.modularity_sdp_communities(HARD))
    expire_at(3000)
    result = planted.maximize_modularity(HARD, effort=math.inf, time_limit=1e6)
    assert result.objective > default
    assert result.solver.status is Status.TIME_LIMIT


def test_infinite_effort_ends_at_a_proof():
    G = nx.ring_of_cliques(8, 40)
    assert planted.maximize_modularity(G, effort=math.inf, time_limit=1e6).is_optimal


def test_above_a_small_size_only_the_bound_pays_for_admm(monkeypatch):
    result = planted.maximize_modularity(HARD)
    assert result.solver.method == "admm"
    assert result.upper_bound < planted.maximize_modularity(HARD, method="lowrank").upper_bound
    monkeypatch.delattr(admm, "step")
    assert planted.modularity_sdp_communities(HARD) == result.communities
    with pytest.raises(NameError):
        planted.modularity_sdp_communities(nx.karate_club_graph())

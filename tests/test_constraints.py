"""Constraints on graphs too large to enumerate, and the errors for those that cannot be met."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import nx_planted as planted
from nx_planted import Constraints, InvalidInputError
from nx_planted._inputs.network import read_network
from nx_planted._problem import packing
from nx_planted._problem.null_models import make_objective
from nx_planted._problem.problem import Problem
from nx_planted._problem.sizes import Sizes
from tests.oracles import meets, unordered

KARATE = nx.karate_club_graph()
SOCIAL = nx.powerlaw_cluster_graph(120, 4, 0.5, seed=1)


def holds(communities, k=None, **constraints):
    label = {node: index for index, nodes in enumerate(communities) for node in nodes}
    return meets(np.array([[label[node] for node in sorted(label)]]), k, **constraints).all()


@pytest.mark.parametrize("call", [planted.sdp_communities, planted.modularity_sdp_communities])
@pytest.mark.parametrize(
    "options", [{}, {"method": "lowrank"}, {"effort": 0}, {"effort": 3}, {"time_limit": 0}]
)
@pytest.mark.parametrize("k", [None, 8])
def test_everything_at_once(call, options, k):
    constraints = {
        "min_size": 12,
        "max_size": 18,
        "fixed": {0: "red", 1: "blue", 50: "red"},
        "together": [{2, 3, 119}, {7, 8}],
        "apart": [set(range(4, 8)), {0, 2}],
    }
    found = call(SOCIAL, k, constraints=Constraints(**constraints), **options)
    assert holds(found, k, **constraints)


@pytest.mark.parametrize("method", ["auto", "lowrank"])
@pytest.mark.parametrize("k", [None, 6])
def test_equal_teams_are_the_planted_ones(method, k):
    G = nx.planted_partition_graph(6, 10, 0.7, 0.1, seed=2)
    teams = Constraints(min_size=10, max_size=10)
    found = planted.sdp_communities(G, k, penalty=0, constraints=teams, method=method)
    assert unordered(found) == unordered(G.graph["partition"])


def test_a_grid_is_bisected_along_a_line():
    G = nx.grid_2d_graph(20, 30)
    halves = planted.sdp_communities(G, 2, penalty=0, constraints=Constraints(max_size=309))
    assert nx.cut_size(G, *halves) == 20


def test_constraints_come_before_connectedness_but_nothing_else_does():
    G = nx.disjoint_union_all([nx.complete_graph(4)] * 3 + [nx.empty_graph(2)])
    found = planted.modularity_sdp_communities(G, constraints=Constraints(together=[{0, 4}]))
    assert sorted(map(len, found)) == [1, 1, 3, 4, 5]
    assert {0, 4} <= found[0]
    found = planted.modularity_sdp_communities(G, constraints=Constraints(min_size=3))
    assert len(found) == 3


@pytest.mark.parametrize("method", ["admm", "cuts", "lowrank"])
@pytest.mark.parametrize(
    "constraints", [{"max_size": 5}, {"apart": [range(10), range(10, 20)]}], ids=str
)
def test_the_bound_uses_the_constraints(method, constraints):
    G = nx.barbell_graph(10, 0)
    free = planted.maximize_modularity(G).objective
    result = planted.maximize_modularity(G, constraints=Constraints(**constraints), method=method)
    assert result.upper_bound < free - 0.05


def test_the_bound_uses_the_least_size():
    result = planted.maximize_modularity(nx.ring_of_cliques(8, 4), constraints=Constraints(16))
    assert result.gap < 0.05


def test_constraints_that_rule_nothing_out_change_nothing():
    G = nx.disjoint_union(KARATE, KARATE)
    idle = Constraints(min_size=1, max_size=100, fixed={}, together=[{3}, ()], apart=[[5, 5]])
    assert planted.sdp_communities(G, constraints=idle) == planted.sdp_communities(G)
    assert planted.sdp_communities(nx.Graph(), constraints=Constraints(min_size=3)) == []


def test_one_object_serves_many_calls_whatever_it_was_made_from():
    made = Constraints(fixed=pd.Series({0: "a", 33: "b"}), together=(iter(x) for x in [(5, 25)]))
    for _ in range(2):
        result = planted.maximize_modularity(KARATE, constraints=made)
        assert result.labels[5] == result.labels[25]
        assert {result.classes[0], result.classes[33]} < set(result.classes.values())


def test_initial_must_meet_the_constraints_and_is_never_made_worse():
    small = Constraints(max_size=17, together=[{0, 1}])
    halves = [range(17), range(17, 34)]
    result = planted.maximize_modularity(KARATE, constraints=small, initial=halves, time_limit=0)
    assert result.objective >= nx.community.modularity(KARATE, halves) - 1e-12
    for wrong in [range(34)], [range(0, 34, 2), range(1, 34, 2)]:
        with pytest.raises(InvalidInputError, match=r"initial .* together and max_size=17"):
            planted.maximize_modularity(KARATE, constraints=small, initial=wrong)


@pytest.mark.parametrize(
    ("k", "constraints", "message"),
    [
        (None, {"min_size": 5, "max_size": 4}, "min_size=5 is above max_size=4"),
        (None, {"min_size": 35}, "34 nodes do not divide into communities of at least 35"),
        (None, {"min_size": 12, "max_size": 16}, "do not divide into communities of 12 to 16"),
        (3, {"max_size": 11}, "k=3 communities of at most 11"),
        (None, {"together": [{0, 1}, {1, 2}], "apart": [{0, 2}]}, "nodes 0 and 2 must stay apart"),
        (None, {"fixed": {0: "a", 9: "b"}, "together": [{0, 9}]}, "0 and 9 are fixed in different"),
        (None, {"fixed": {0: "a", 9: "a"}, "apart": [{0, 9}]}, "nodes 0 and 9 must stay apart"),
        (None, {"together": [range(3, 9)], "max_size": 5}, "6 nodes in the community of 3"),
        (2, {"fixed": {0: "a", 1: "b", 2: "c"}}, "3 classes, but k is 2"),
        (2, {"apart": [[4, 5, 6]]}, r"set of 3, \[4, 5, 6\], but k is 2"),
        (None, {"apart": [range(4)], "min_size": 10}, "leaves room for 3"),
        (3, {"together": [range(33)]}, "only 2 groups"),
        (2, {"apart": nx.cycle_graph(5).edges}, "apart and k=2 leave no place for node"),
        (2, {"together": [range(i, i + 10) for i in (0, 10, 20)], "max_size": 18}, "no place"),
    ],
)
def test_a_clash_is_named(k, constraints, message):
    with pytest.raises(InvalidInputError, match=f"cannot be met: .*{message}"):
        planted.sdp_communities(KARATE, k, constraints=Constraints(**constraints))


def test_a_search_that_gives_up_does_not_claim_a_clash(monkeypatch):
    monkeypatch.setattr(packing, "LEAST_STEPS", 1)
    monkeypatch.setattr(packing, "STEPS_PER_ENTRY", 0)
    even, odd = (Constraints(apart=nx.cycle_graph(n).edges) for n in (4, 5))
    assert holds(planted.sdp_communities(KARATE, 2, constraints=even), 2, apart=even.apart)
    with pytest.raises(InvalidInputError, match=r"found no partition .* there may be one"):
        planted.sdp_communities(KARATE, 2, constraints=odd)


def test_the_graph_leads_to_a_colouring_that_backtracking_misses():
    G = nx.planted_partition_graph(3, 100, 0.2, 0.01, seed=1)
    pairs = np.random.default_rng(0).integers(300, size=(1200, 2))
    apart = pairs[pairs[:, 0] // 100 != pairs[:, 1] // 100].tolist()
    found = planted.sdp_communities(G, 3, constraints=Constraints(apart=apart))
    assert unordered(found) == unordered(G.graph["partition"])


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ({"fixed": {99: "a"}}, "fixed has node 99, which is not in G"),
        ({"together": [{0, "1"}]}, "together has node '1'"),
        ({"apart": [{0, 99}]}, "apart has node 99"),
        ({"apart": [[0, [1]]]}, "apart must be a collection of nodes"),
        ({"together": [0, 1]}, "together must be an iterable of sets"),
        ({"apart": ["ab"]}, "apart must be an iterable of sets"),
        ({"apart": 3}, "apart must be an iterable of sets"),
        ({"fixed": [0, 1]}, "fixed must map"),
        *(({"fixed": {4: x}}, "class .* for node 4") for x in (None, np.nan, pd.NA, [])),
        ({"fixed": pd.Series(["a", "b"], [4, 4])}, "node 4 in the classes 'a' and 'b'"),
        *(({"min_size": x}, "min_size must be an integer") for x in (0, 2.0, True)),
    ],
)
def test_a_bad_constraint_is_named(constraints, message):
    with pytest.raises(InvalidInputError, match=message):
        planted.sdp_communities(KARATE, constraints=Constraints(**constraints))


def test_other_refusals():
    with pytest.raises(TypeError, match="Constraints"):
        planted.sdp_communities(KARATE, constraints={"max_size": 5})
    with pytest.raises(InvalidInputError, match="by component"):
        planted.sdp_communities(
            KARATE, penalty=dict.fromkeys(KARATE, 1), constraints=Constraints(2)
        )
    with pytest.raises(InvalidInputError, match="at most 10,000,000 pairs"):
        planted.sdp_communities(nx.path_graph(5000), constraints=Constraints(apart=[range(5000)]))


@pytest.mark.parametrize("k", [None, 10])
def test_pairs_and_triples_fill_equal_teams(k):
    together = [range(3), range(3, 6), *(range(i, i + 2) for i in range(6, 120, 2))]
    constraints = {"min_size": 12, "max_size": 12, "together": together}
    found = planted.modularity_sdp_communities(SOCIAL, k, constraints=Constraints(**constraints))
    assert holds(found, k, **constraints)
    assert nx.community.modularity(SOCIAL, found) > 0.1


@pytest.mark.parametrize("seed", range(3))
def test_many_pairs_apart_that_the_graph_knows_nothing_of(seed):
    pairs = np.random.default_rng(seed).integers(600, size=(1400, 2))
    apart = pairs[pairs[:, 0] % 3 != pairs[:, 1] % 3].tolist()
    G = nx.gnm_random_graph(600, 1800, seed=seed)
    found = planted.modularity_sdp_communities(G, 3, constraints=Constraints(apart=apart))
    assert holds(found, 3, apart=apart)


def test_teams_are_made_of_whole_cliques():
    teams = planted.sdp_communities(nx.ring_of_cliques(24, 5), constraints=Constraints(12, 18))
    assert [len({node // 5 for node in team}) for team in teams] == [3] * 8


def test_a_chosen_k_is_dropped_if_a_group_is_far_above_the_greatest_size():
    rng, groups = np.random.default_rng(0), np.repeat(range(4), [60, 10, 10, 10])
    table = np.corrcoef(rng.normal(size=(4, 500))[groups] + rng.normal(size=(90, 500)))
    found = planted.fit_planted_partition(table, constraints=Constraints(max_size=25))
    assert found.k is None
    assert all(len({groups[node] == 0 for node in team}) == 1 for team in found.communities)


def test_a_packing_follows_its_guide():
    network = read_network(nx.path_graph(12), None)
    problem = Problem(make_objective(network, 1, True), None, Sizes(np.ones(12, int), 4, 4))
    guide = np.arange(12) % 3
    assert packing.pack(problem, guide).labels.tolist() == guide.tolist()


def test_hubs_get_the_largest_teams_and_their_other_leaves_the_smallest():
    G = nx.disjoint_union_all([nx.star_graph(59)] * 10)
    teams = planted.modularity_sdp_communities(G, constraints=Constraints(12, 18), effort=0)
    assert sum(G.subgraph(team).size() for team in teams) == 10 * 17

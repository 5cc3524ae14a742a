import math
from collections import Counter
from itertools import combinations, product

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nx_planted import (
    InvalidInputError,
    dense_subgraph_test,
    planted_cluster_graph,
    reduce_planted_clique,
)
from nx_planted.theory.reduction import block_laws


def test_block_laws_on_a_worked_example():
    joined, apart = block_laws(2, 1 / 16, 0.5)
    assert joined == pytest.approx(np.array([99, 28, 1]) / 128)
    assert apart == pytest.approx(np.array([63, 1, 0]) / 64)


@given(st.integers(1, 4), st.floats(1e-3, 0.5), st.floats(0.01, 1), st.data())
def test_block_laws_are_distributions_that_mix_to_the_binomial(ell, gamma, share, data):
    pairs, q = data.draw(st.integers(0, 4 * ell * ell)), share / (16 * ell * ell)
    joined, apart = block_laws(pairs, q, gamma)
    assert min(joined.min(), apart.min()) >= 0
    assert (joined.sum(), apart.sum()) == pytest.approx((1, 1))
    binomial = stats.binom.pmf(np.arange(pairs + 1), pairs, q)
    assert gamma * joined + (1 - gamma) * apart == pytest.approx(binomial, abs=1e-13)


def test_null_graph_maps_to_exactly_erdos_renyi_by_enumeration():
    gamma, q, pairs = 0.5, 1 / 64, list(combinations(range(4), 2))  # two parents, ell = 2
    for present in product([0, 1], repeat=6):
        chance = 0
        for parents, is_joined in product(product([0, 1], repeat=4), [False, True]):
            across = [
                edge
                for edge, (i, j) in zip(present, pairs, strict=True)
                if parents[i] != parents[j]
            ]
            inside = sum(present) - sum(across)
            block = block_laws(len(across), q, gamma)[not is_joined][sum(across)]
            block /= math.comb(len(across), sum(across))
            chance += block * q**inside * (1 - q) ** (6 - len(across) - inside) / 2**5
        assert chance == pytest.approx(q ** sum(present) * (1 - q) ** (6 - sum(present)), rel=1e-12)


def test_sampled_null_graphs_have_binomial_degrees():
    degrees = Counter()
    for seed in range(150):
        H = reduce_planted_clique(nx.gnp_random_graph(30, 0.5, seed), 1, seed=seed + 999)
        degrees.update(min(H.degree[node], 4) for node in range(0, 30, 3))
    law = stats.binom(29, 1 / 16)
    expected = 1500 * np.r_[law.pmf(range(4)), law.sf(3)]
    assert stats.chisquare([degrees[d] for d in range(5)], expected).pvalue > 0.001


def test_clique_becomes_a_block_of_twice_the_density():
    G = planted_cluster_graph(400, 1, 150, 1, 0.125, seed=1)
    H = reduce_planted_clique(G, 6, gamma=0.125)
    block = {node for node, parent in H.nodes(data="parent") if parent in G.graph["partition"][0]}
    assert nx.density(H.subgraph(block)) == pytest.approx(2 / 576, rel=0.1)
    assert nx.density(H.subgraph(set(H) - block)) == pytest.approx(1 / 576, rel=0.1)


def test_reduction_refuses_what_its_proof_does_not_cover():
    for options in {"q": 0.02}, {"gamma": 0.6}, {"ell": 0}:
        with pytest.raises(InvalidInputError, match=f"^{next(iter(options))}"):
            reduce_planted_clique(nx.path_graph(3), **options)
    with pytest.raises(InvalidInputError, match="at most 10,000"):
        reduce_planted_clique(nx.empty_graph(10_001))
    assert len(reduce_planted_clique(nx.Graph())) == 0


@pytest.mark.parametrize(("method", "q"), [("linear", 0.3), ("scan", 0.3), ("recovery", None)])
def test_tests_hold_their_level_and_have_power(method, q):
    nulls = [nx.gnp_random_graph(14, 0.3, seed) for seed in range(30)]
    assert sum(dense_subgraph_test(G, 4, method=method, q=q).pvalue <= 0.2 for G in nulls) <= 10
    G = planted_cluster_graph(40, 1, 16, 1, 0.3, seed=1)
    assert dense_subgraph_test(G, 16, method=method, q=q).pvalue < 1e-4


def test_pvalues_follow_their_formulas():
    G = nx.disjoint_union(nx.complete_graph(5), nx.path_graph(7))
    assert dense_subgraph_test(G, 5, q=0.1) == pytest.approx((10, math.comb(12, 5) * 0.1**10))
    conditional = math.comb(12, 5) * math.comb(16, 10) / math.comb(66, 10)
    assert dense_subgraph_test(G, 5).pvalue == pytest.approx(conditional)
    linear = stats.binomtest(16, 66, 0.1, "greater").pvalue
    assert dense_subgraph_test(G, 5, method="linear", q=0.1) == pytest.approx((16, linear))
    assert dense_subgraph_test(nx.empty_graph(4), 2) == (0, 1)
    with pytest.raises(InvalidInputError, match="needs q"):
        dense_subgraph_test(G, 5, method="linear")

from itertools import permutations

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from nx_planted import misclassified

labelings = st.dictionaries(st.integers(0, 11), st.integers(0, 3))


@given(labelings, labelings)
def test_matches_the_best_of_all_matchings(truth, found):
    nodes = truth.keys() | found.keys()
    expected = min(
        sum(node not in found or truth.get(node) != names[found[node]] for node in nodes)
        for names in permutations(range(4))
    )
    assert (
        misclassified(nx.utils.groups(truth).values(), nx.utils.groups(found).values()) == expected
    )

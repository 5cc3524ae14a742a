"""What every public function does with its input."""

import _thread
import copy
import dataclasses
import inspect
import os
import pickle
import random
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import count
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import nx_planted as planted
from nx_planted import InvalidInputError
from nx_planted._core.monitor import Monitor
from nx_planted._inputs.network import read_network
from nx_planted._inputs.partitions import read_partition


def halves(G):
    nodes = list(G) if isinstance(G, nx.Graph) else list(range(np.shape(G)[0]))
    with suppress(TypeError):
        nodes = sorted(nodes)
    return [half for half in (nodes[:17], nodes[17:]) if half]


def memberships(G, **options):
    chances = planted.membership_probabilities(G, halves(G), **options)
    return {node: row.round(6).tolist() for node, row in chances.items()}


def summary(G, communities=None, **options):
    """The columns, with the weights relative to the first community's."""
    table = planted.community_summary(
        G, halves(G) if communities is None else communities, **options
    )
    unit = table["inner_weight"][0]
    weights = ("inner_weight", "outer_weight", "density")
    return table | {name: [round(x / unit, 9) for x in table[name]] for name in weights}


def picture(draw, G, communities=None, **options):
    """Where the discs and nodes are, and the colours of the cells."""
    ax = Figure().subplots()
    draw(G, halves(G) if communities is None else communities, ax=ax, **options)
    arrays = [x.get_offsets() for x in ax.collections] + [x.norm(x.get_array()) for x in ax.images]
    return [np.round(array, 9).tolist() for array in arrays]


COMMUNITY_CALLS = {
    "sdp": planted.sdp_communities,
    "sdp, k": partial(planted.sdp_communities, k=3),
    "modularity": planted.modularity_sdp_communities,
    "lowrank": partial(planted.modularity_sdp_communities, method="lowrank"),
    "lowrank, k": partial(planted.modularity_sdp_communities, k=3, method="lowrank"),
    "fit": lambda G, **options: planted.fit_planted_partition(G, **options).communities,
    "hierarchy": lambda G, **options: planted.sdp_hierarchy(G, **options).levels[0].communities,
    "maximize": lambda G, **options: planted.maximize_modularity(G, **options).communities,
}
UNDIRECTED_CALLS = {
    "clusters": partial(planted.planted_clusters, num_clusters=2, cluster_size=5),
    "fit clusters": lambda G, **options: planted.fit_planted_clusters(G, 2, 5, **options).labels,
    "subgraph": partial(planted.dense_subgraph, size=5),
    "subgraph test": partial(planted.dense_subgraph_test, size=5),
    "reduction": lambda G, **options: list(planted.reduce_planted_clique(G, **options).edges),
}
INFERENCE_CALLS = {
    "test": lambda G, **options: np.round(
        planted.community_test(G, trials=9, **options), 9
    ).tolist(),
    "memberships": memberships,
    "stability": lambda G, **options: planted.node_stability(G, halves(G), replicates=4, **options),
}
SEEDED_CALLS = COMMUNITY_CALLS | INFERENCE_CALLS | UNDIRECTED_CALLS
DESCRIBING_CALLS = {
    "summary": summary,
    "network": partial(picture, planted.plotting.network),
    "matrix": partial(picture, partial(planted.plotting.adjacency_matrix, colorbar=False)),
}
CALLS = SEEDED_CALLS | DESCRIBING_CALLS
ODD_NAMES = [object(), "one", (2, "b"), frozenset({3}), 4.5, b"five", -6, 10**30, *range(8, 34)]


def over(calls):
    return pytest.mark.parametrize("call", calls.values(), ids=calls)


def karate(convert=lambda weight: weight, create_using=nx.Graph):
    G = create_using()
    G.add_weighted_edges_from(
        (u, v, convert(w)) for u, v, w in nx.karate_club_graph().edges(data="weight")
    )
    return G


@over(CALLS)
def test_order_of_construction_and_views_change_nothing(call):
    G = karate()
    edges = [(v, u, data) for u, v, data in G.edges(data=True)]
    random.Random(1).shuffle(edges)
    larger = nx.Graph([*edges, (0, 99), (98, 99)])
    subclass = type("Subclass", (nx.Graph,), {})
    expected = call(G)
    for same in nx.Graph(edges), larger.subgraph(G), nx.freeze(G.copy()), subclass(G):
        assert call(same) == expected


@over(CALLS)
def test_graph_is_left_alone(call):
    G = karate()
    before = copy.deepcopy(G)
    call(G)
    assert nx.utils.graphs_equal(G, before)
    assert not G.__networkx_cache__


@over(CALLS)
def test_sparse_arrays_are_graphs_with_the_same_loops(call):
    G = karate()
    G.add_edge(3, 3, weight=6)
    array = nx.to_scipy_sparse_array(G, nodelist=range(34))
    before = array.copy()
    for same in array, array.tocoo().astype(np.int8), sparse.csc_matrix(array), array.todok():
        assert call(same) == call(G)
    assert call(array, weight=None) == call(G, weight=None)
    assert (array != before).nnz == 0


@over(CALLS)
def test_parallel_edges_add(call):
    multi = nx.MultiGraph()
    for u, v, weight in karate().edges(data="weight"):
        multi.add_edges_from([(u, v)] * weight)
    assert call(multi) == call(karate())
    assert call(multi, weight=None) == call(karate())


@over(CALLS)
@pytest.mark.parametrize(
    "convert",
    [
        Decimal,
        Fraction,
        np.float32,
        lambda w: np.int32(w * 3e8),
        lambda w: w * 1e300,
        lambda w: w * 1e-300,
    ],
)
def test_type_and_unit_of_weights_change_nothing(call, convert):
    assert call(karate(convert)) == call(karate())


@over(CALLS)
def test_missing_weights_count_as_one(call):
    expected = call(karate(lambda _: 1))
    assert call(karate(), weight=None) == expected
    with pytest.warns(UserWarning, match="'absent'.*the edges have 'weight'") as caught:
        assert call(karate(), weight="absent") == expected
    assert caught[0].filename == __file__
    assert call(karate(bool)) == expected
    assert call(karate(np.bool_)) == expected


@over(CALLS)
@pytest.mark.parametrize("create_using", [nx.Graph, nx.MultiGraph])
@pytest.mark.parametrize(
    ("weight", "error"),
    [
        *((value, InvalidInputError) for value in (np.nan, np.inf, -np.inf, 10**400)),
        *((value, TypeError) for value in ("2", None, 1j)),
    ],
)
def test_bad_weight_names_its_edge(call, create_using, weight, error):
    G = karate(create_using=create_using)
    G.add_edge(5, 20, weight=weight)
    with pytest.raises(error, match=r"edge \(5, 20\)"):
        call(G)


@over(CALLS)
def test_bad_kinds_of_argument(call):
    with pytest.raises(TypeError, match="weight"):
        call(karate(), weight=lambda u, v, data: 1)
    with pytest.raises(TypeError, match="NetworkX graph"):
        call([[0, 1], [1, 0]])
    with pytest.raises(InvalidInputError, match="square"):
        call(sparse.csr_array((34, 35)))
    with pytest.raises(TypeError, match="real"):
        call(sparse.eye_array(34, dtype=complex))
    with pytest.raises(InvalidInputError, match=r"edge \(0, 0\)"):
        call(np.nan * sparse.eye_array(34))


@over(SEEDED_CALLS)
def test_seeds(call):
    with pytest.raises(InvalidInputError, match="seed"):
        call(karate(), seed="one")
    python_state, numpy_state = random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert call(karate(), seed=np.int64(5)) == call(karate(), seed=5)
    for make in random.Random, np.random.RandomState, np.random.default_rng:
        assert call(karate(), seed=make(5)) == call(karate(), seed=make(5))
    assert random.getstate() == python_state
    assert pickle.dumps(np.random.get_state()) == numpy_state  # noqa: NPY002
    call(karate(), seed=None)
    assert random.getstate() != python_state


@over(CALLS)
def test_threads_agree_and_nothing_is_printed(call, capfd):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(call, [karate()] * 3)) == [call(karate())] * 3
    assert capfd.readouterr() == ("", "")


@over(UNDIRECTED_CALLS)
def test_directed_graphs_are_refused(call):
    arcs = karate(create_using=nx.DiGraph)
    for G in arcs, nx.MultiDiGraph(arcs), sparse.triu(nx.adjacency_matrix(karate())):
        with pytest.raises(nx.NetworkXNotImplemented):
            call(G)


@over(COMMUNITY_CALLS | INFERENCE_CALLS | DESCRIBING_CALLS)
def test_an_asymmetric_array_and_a_multidigraph_are_directed_graphs(call):
    G = karate(create_using=nx.DiGraph)
    G.add_edge(4, 4, weight=3)
    array = nx.to_scipy_sparse_array(G, nodelist=range(34))
    assert call(array) == call(nx.MultiDiGraph(G)) == call(G)


@over(COMMUNITY_CALLS)
def test_any_hashable_nodes_come_back(call):
    G = nx.relabel_nodes(karate(), dict(enumerate(ODD_NAMES)))
    communities = call(G)
    assert {id(node) for community in communities for node in community} == set(map(id, G))
    assert nx.community.is_partition(G, communities)
    assert sorted(communities, key=len, reverse=True) == communities


@over(COMMUNITY_CALLS)
def test_null_graph(call):
    assert call(nx.Graph()) == []
    assert call(sparse.csr_array((0, 0))) == []


@over(CALLS)
def test_an_array_that_is_symmetric_but_for_rounding_is_undirected(call):
    array = nx.to_scipy_sparse_array(nx.karate_club_graph(), dtype=float)
    nudged = array + 1e-13 * sparse.triu(array)
    assert call(nudged) == call((nudged + nudged.T) / 2)


@over(CALLS)
def test_an_undirected_view_of_unequal_arcs_takes_their_mean(call):
    arcs = karate(lambda weight: weight - 0.5, nx.DiGraph)
    arcs.add_weighted_edges_from([(v, u, w + 1) for u, v, w in arcs.edges(data="weight")])
    assert call(arcs.to_undirected(as_view=True)) == call(karate())


@over(COMMUNITY_CALLS)
def test_weights_that_underflow_are_harmless(call):
    G = karate()
    G.add_edges_from(nx.complete_graph(range(40, 60)).edges, weight=5e-323)
    assert nx.community.is_partition(G, call(G))


def test_error_class_is_caught_as_either():
    assert issubclass(InvalidInputError, ValueError)
    assert issubclass(InvalidInputError, nx.NetworkXError)


@over(CALLS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_judged_in_the_arrays_own_dtype(call, dtype):
    array = nx.to_scipy_sparse_array(nx.karate_club_graph(), dtype=dtype)
    nudged = array + 4 * np.finfo(dtype).eps * sparse.triu(array)
    assert nudged.dtype == dtype
    assert not read_network(nudged, "weight", allow_directed=True).directed
    call(nudged)


@pytest.mark.parametrize(
    "rows",
    [
        np.array([[0, 1], [1 + 1e-7, 0]]),
        np.array([[0, 10**12], [10**12 + 1, 0]]),
        np.float32(np.ones((500, 500)) + 1e-4 * (np.arange(500**2).reshape(500, 500) == 1)),
    ],
)
def test_asymmetry_beyond_rounding_is_direction(rows):
    assert read_network(sparse.csr_array(rows), "weight", allow_directed=True).directed


@over(CALLS)
def test_repeated_entries_are_one_entry(call):
    array = nx.to_scipy_sparse_array(karate(), nodelist=range(34), format="coo")
    repeated = sparse.coo_array(
        (np.ones(array.data.sum()), [axis.repeat(array.data) for axis in array.coords])
    )
    assert call(repeated) == call(array)
    assert call(repeated, weight=None) == call(array, weight=None)


@over(COMMUNITY_CALLS)
@pytest.mark.parametrize(
    "name",
    [
        lambda i: frozenset({i, -i - 1}),
        lambda i: frozenset({f"a{i}", f"b{i % 3}"}),
        lambda i: (i % 2, frozenset({frozenset({i})})),
        lambda i: float(i) if i else np.nan,
        lambda i: ("x", i or np.nan),
    ],
)
def test_nodes_that_compare_only_partly_are_still_ordered(call, name):
    G = nx.relabel_nodes(nx.cycle_graph(12), name)
    assert call(nx.Graph(reversed(list(G.edges)))) == call(G)


def test_a_partition_is_read_in_each_of_its_forms():
    G = nx.Graph([(3, 1), (0, 2), (1, 0)])
    nodes, sets = read_network(G, None).nodes, [{0, 3}, {1, 2}]
    for form in (
        sets,
        map(iter, sets),
        np.array([[0, 3], [1, 2]]),
        SimpleNamespace(communities=sets),
        {2: "b", 0: "a", 1: "b", 3: "a"},
        [5, 7, 5, 7],  # in the order of G
        np.array(["a", "b", "a", "b"]),
    ):
        assert read_partition("initial", form, nodes).tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize(
    "initial",
    [["ab", "cd"], "abcd", set("abcd"), [0, 1], [0, 0, 1, np.nan], [{"a", "b"}, "c", "d", 1], 3],
)
def test_what_is_no_partition_is_refused(initial):
    with pytest.raises(InvalidInputError, match=r"^initial"):
        planted.sdp_communities(nx.path_graph("abcd"), initial=initial)


@pytest.mark.parametrize(
    "value",
    [10**400, -(10**5000), Fraction(10**400), Decimal("sNaN")],
    ids=["huge", "unprintable", "fraction", "signalling"],
)
@pytest.mark.parametrize(
    ("call", "name"),
    [
        *(
            (partial(CALLS["sdp"], karate()), name)
            for name in ("k", "penalty", "tol", "time_limit")
        ),
        (partial(CALLS["modularity"], karate()), "resolution"),
        *((partial(CALLS["clusters"], karate()), name) for name in ("p", "q", "cluster_size")),
        (partial(planted.community_test, karate()), "trials"),
        (partial(planted.reduce_planted_clique, karate()), "ell"),
        (partial(planted.recovery_limits, num_clusters=1, cluster_size=5, p=1, q=0), "n"),
        (partial(planted.planted_cluster_graph, num_clusters=1, cluster_size=5, p=1, q=0), "n"),
    ],
)
def test_a_number_beyond_float64_is_named(call, name, value):
    with pytest.raises(InvalidInputError, match=f"^{name} "):
        call(**{name: value})


@over(
    DESCRIBING_CALLS
    | {
        "initial": lambda G, x: planted.maximize_modularity(G, initial=x).initial_objective,
        "fit": lambda G, x: planted.fit_planted_partition(G, initial=x).initial_objective,
        "sdp": lambda G, x: planted.sdp_communities(G, initial=x, effort=0),
        "modularity": lambda G, x: planted.modularity_sdp_communities(G, initial=x, effort=0),
        "stability": partial(planted.node_stability, replicates=4),
        "memberships": lambda G, x: planted.membership_probabilities(G, x)[2].tolist(),
        "found": lambda G, x: planted.misclassified(planted.maximize_modularity(G), x),
        "truth": lambda G, x: planted.misclassified(x, planted.maximize_modularity(G)),
    }
)
def test_every_form_of_a_partition_gives_one_answer(call):
    G = karate()  # its nodes are not in sorted order
    fit = planted.maximize_modularity(G, 2)
    for form in fit, fit.labels, fit.membership, fit.membership.tolist():
        assert call(G, form) == call(G, fit.communities)


def test_memberships_take_a_mapping():
    G, labels = nx.barbell_graph(4, 0), {node: node // 4 for node in range(8)}
    chances = planted.membership_probabilities(G, labels)
    assert {node: row.argmax() for node, row in chances.items()} == labels


@over(CALLS)
def test_arrays_and_data_frames_are_graphs(call):
    G = karate()
    G.add_edge(3, 3, weight=6)
    array = nx.to_numpy_array(G, nodelist=range(34))
    frame, before, expected = pd.DataFrame(array), array.copy(), call(G)
    for same in (
        array,
        array.astype(np.uint8),
        array.astype(object),
        np.asfortranarray(array, np.float16),
        np.ma.masked_array(array),
        frame,
        frame.iloc[:, ::-1],
        frame.astype("Int64"),
    ):
        assert call(same) == expected
    assert call(array, weight=None) == call(G, weight=None)
    assert np.array_equal(array, before)


@over(COMMUNITY_CALLS)
def test_a_data_frame_names_its_nodes_in_any_order(call):
    G = nx.les_miserables_graph()
    frame = nx.to_pandas_adjacency(G)
    assert call(frame) == call(frame.iloc[::-1]) == call(G)


@over(CALLS)
def test_a_bad_table_is_named(call):
    frame = nx.to_pandas_adjacency(nx.path_graph("abcdefg"))
    for table, error, message in [
        (np.ones((3, 4)), InvalidInputError, "from_biadjacency_matrix.*top_nodes"),
        (pd.DataFrame(np.ones((2, 3)), index=["x", "y"]), InvalidInputError, "top_nodes"),
        (frame.rename(columns={"c": "z"}), InvalidInputError, "index has 'c'.* have 'z'"),
        (frame.reset_index(drop=True), InvalidInputError, "0, 1, 2, 3, 4 and 2 more"),
        (frame.rename(index={"c": "b"}), InvalidInputError, "repeats 'b' in its index"),
        (frame.reset_index(names="name"), TypeError, "column 'name'"),
        (frame.replace(1, np.nan), InvalidInputError, r"edge \('a', 'b'\)"),
        (frame.astype("Float64").replace(1, pd.NA), TypeError, r"edge \('a', 'b'\)"),
        (np.ma.masked_equal(frame.to_numpy(), 1), InvalidInputError, r"edge \(0, 1\)"),
        (np.array([["0", "1"], ["1", "0"]]), TypeError, "real numbers"),
    ]:
        with pytest.raises(error, match=message):
            call(table)


@over(COMMUNITY_CALLS | DESCRIBING_CALLS | {"stability": INFERENCE_CALLS["stability"]})
def test_signed_graphs_keep_their_answer_in_any_form_and_unit(call):
    def signed(unit):
        G = karate(lambda weight: weight * unit)
        G.add_weighted_edges_from((u, 33 - u, -2 * unit) for u in range(12))
        return G

    array = nx.to_numpy_array(signed(1), nodelist=range(34))
    assert call(signed(1)) == call(signed(1e300)) == call(signed(1e-300)) == call(array)


@over(UNDIRECTED_CALLS | {name: INFERENCE_CALLS[name] for name in ("test", "memberships")})
def test_a_negative_weight_is_named_where_it_has_no_meaning(call):
    G = karate()
    G.add_edge(5, 20, weight=-1)
    with pytest.raises(InvalidInputError, match=r"edge \(5, 20\).*negative"):
        call(G)


@over(COMMUNITY_CALLS | {name: INFERENCE_CALLS[name] for name in ("test", "stability")})
def test_top_nodes(call):
    G = nx.davis_southern_women_graph()
    women = G.graph["top"]
    arcs = nx.DiGraph((u, v) if (len(u) + len(v)) % 2 else (v, u) for u, v in G.edges)
    assert call(arcs, top_nodes=iter(women)) == call(G, top_nodes=set(women))
    for top_nodes, message in [
        ([*women, "nobody"], "top_nodes has node 'nobody'"),
        (women[1:], "not bipartite: edge .*neither"),
        (list(G), "not bipartite: edge .*both"),
        ("E1", "collection of nodes"),
    ]:
        with pytest.raises(InvalidInputError, match=message):
            call(G, top_nodes=top_nodes)


def axes():
    return Figure().subplots()


# Every public function that a graph can reach, with its result as it comes.
RAW_CALLS = {
    "sdp_communities": planted.sdp_communities,
    "modularity_sdp_communities": planted.modularity_sdp_communities,
    "fit_planted_partition": planted.fit_planted_partition,
    "maximize_modularity": planted.maximize_modularity,
    "sdp_hierarchy": planted.sdp_hierarchy,
    "community_test": partial(planted.community_test, trials=9),
    "node_stability": INFERENCE_CALLS["stability"],
    "membership_probabilities": lambda G: planted.membership_probabilities(G, halves(G)),
    "community_summary": lambda G: planted.community_summary(G, halves(G)),
    "misclassified": lambda G: planted.misclassified(halves(G), planted.maximize_modularity(G)),
    "planted_clusters": lambda G: planted.planted_clusters(G, 1, min(len(G), 3) or 1),
    "fit_planted_clusters": lambda G: planted.fit_planted_clusters(G, 1, min(len(G), 3) or 1),
    "dense_subgraph": lambda G: planted.dense_subgraph(G, min(len(G), 3) or 1),
    "dense_subgraph_test": lambda G: planted.dense_subgraph_test(G, min(len(G), 3) or 1),
    "reduce_planted_clique": planted.reduce_planted_clique,
    "network": lambda G: planted.plotting.network(G, halves(G), ax=axes()),
    "adjacency_matrix": lambda G: planted.plotting.adjacency_matrix(G, halves(G), ax=axes()),
    "cluster_matrix": lambda G: planted.plotting.cluster_matrix(
        planted.maximize_modularity(G), ax=axes()
    ),
    "hierarchy": lambda G: planted.plotting.hierarchy(planted.sdp_hierarchy(G), ax=axes()),
}
COMMUNITY_FUNCTIONS = {name: RAW_CALLS[name] for name in list(RAW_CALLS)[:4]}
FREE_CALLS = {name: call for name, call in COMMUNITY_CALLS.items() if not name.endswith(", k")}


def sets_of(result):
    return getattr(result, "communities", result)


def leaves(value):
    """Everything in a result that is no container, and any empty set."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value) if field.name[0] != "_"]
        value = [getattr(value, name) for name in names]
    elif isinstance(value, nx.Graph):
        value = [value.graph, *value.nodes(data=True), *value.edges(data=True)]
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple) or (isinstance(value, set) and value):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def assert_plain(result):
    assert not [leaf for leaf in leaves(result) if isinstance(leaf, np.generic | set)]


def test_no_public_function_is_left_out():
    public = {
        name
        for module in (planted, planted.plotting)
        for name in module.__all__
        if inspect.isfunction(getattr(module, name))
    }
    without_a_graph = {"planted_cluster_graph", "recovery_limits", "phase_region", "phase_diagram"}
    assert public == RAW_CALLS.keys() | without_a_graph


@pytest.mark.parametrize("name", RAW_CALLS)
@pytest.mark.parametrize(
    "G",
    [
        nx.empty_graph(1),
        nx.empty_graph(20),
        nx.Graph([(0, 0)]),
        nx.Graph([(0, 1)]),
        karate(lambda _: 0),
        nx.disjoint_union_all([nx.complete_graph(4)] * 4 + [nx.empty_graph(3)]),
        nx.complete_graph(20),
        nx.star_graph(20),
        nx.cycle_graph(20),
        nx.graph_atlas(674),
        nx.relabel_nodes(karate(), dict(enumerate(ODD_NAMES))),
        karate(np.float32),
    ],
    ids=str,
)
def test_odd_graphs_and_ties_end_in_python_numbers_and_no_empty_set(name, G):
    assert_plain(RAW_CALLS[name](G))


def test_theory_and_the_generator_give_python_numbers():
    model = np.int64(60), np.int8(2), np.int32(30), np.float32(0.5), np.float64(0.1)
    assert_plain(planted.recovery_limits(*model))
    assert_plain(planted.planted_cluster_graph(*model, seed=1))


@pytest.mark.parametrize("name", RAW_CALLS)
def test_null_graph_in_every_function(name):
    call, G = RAW_CALLS[name], nx.Graph()
    if name == "dense_subgraph_test":
        with pytest.raises(InvalidInputError, match=r"^size"):
            call(G)
    elif name == "community_test":
        assert call(G) == (0, 1)
    elif name == "community_summary":
        assert not any(call(G).values())
    elif name == "sdp_hierarchy":
        assert [level.communities for level in call(G).levels] == [[]]
    elif name in planted.plotting.__all__:
        call(G)
    else:
        assert not sets_of(call(G))


@over(COMMUNITY_FUNCTIONS)
@pytest.mark.parametrize("k", [None, np.int8(3)])
def test_no_weight_gives_singletons_or_k_groups(call, k):
    for G in nx.empty_graph(34), karate(lambda _: 0):
        result = call(G, k)
        assert len(sets_of(result)) == (k or 34)
        assert getattr(result, "objective", 0) == getattr(result, "upper_bound", 0) == 0


@over(FREE_CALLS)
def test_no_community_spans_components_and_isolated_nodes_are_alone(call):
    assert len(call(nx.empty_graph(5))) == 5
    G = nx.disjoint_union_all([karate(), nx.path_graph(3), nx.empty_graph(2)])
    communities = call(G)
    assert nx.community.is_partition(G, communities)
    assert all(nodes <= nx.node_connected_component(G, min(nodes)) for nodes in communities)


@pytest.mark.parametrize("name", COMMUNITY_FUNCTIONS)
@pytest.mark.parametrize("value", [0, 0.1, 3])
def test_communities_are_connected_at_a_given_penalty_or_resolution(name, value):
    G = nx.gnm_random_graph(50, 55, seed=1)
    result = RAW_CALLS[name](G, **{"resolution" if "modularity" in name else "penalty": value})
    assert all(nx.is_connected(G.subgraph(nodes)) for nodes in sets_of(result))


@over(COMMUNITY_FUNCTIONS)
def test_k_given_on_a_disconnected_graph(call):
    G = nx.disjoint_union_all([nx.complete_graph(3)] * 4)
    assert [len(nodes) for nodes in sets_of(call(G, 2))] == [6, 6]
    G.add_nodes_from([20, 21])
    assert nx.community.is_partition(G, communities := sets_of(call(G, 2)))
    assert len(communities) == 2


@over(
    {
        "clusters": lambda G: set().union(*planted.planted_clusters(G, 2, 17)),
        "fit clusters": UNDIRECTED_CALLS["fit clusters"],
        "subgraph": partial(planted.dense_subgraph, size=34),
        "stability": INFERENCE_CALLS["stability"],
        "memberships": memberships,
        "summary": lambda G: set().union(*summary(G, leaders=34)["leading_nodes"]),
        "reduction": lambda G: nx.get_node_attributes(
            planted.reduce_planted_clique(G, ell=20), "parent"
        ).values(),
    }
)
def test_any_hashable_nodes_come_back_from_the_other_functions(call):
    G = nx.relabel_nodes(karate(), dict(enumerate(ODD_NAMES)))
    assert set(map(id, call(G))) == set(map(id, G))


@over(
    {
        "stability": partial(planted.node_stability, replicates=4),
        "memberships": lambda G, x: {
            node: row.tolist() for node, row in planted.membership_probabilities(G, x).items()
        },
        "clusters": lambda G, _: planted.planted_clusters(G, 2, 5),
        "subgraph": lambda G, _: planted.dense_subgraph(G, 5),
    }
    | DESCRIBING_CALLS
)
def test_a_data_frame_names_its_nodes_in_the_other_functions(call):
    G = nx.relabel_nodes(karate(), str)
    frame = nx.to_pandas_adjacency(G)
    assert call(frame, halves(G)) == call(frame.iloc[::-1], halves(G)) == call(G, halves(G))


@pytest.mark.parametrize("create_using", [nx.Graph, nx.DiGraph])
def test_a_loop_counts_as_in_networkx(create_using):
    G = karate(create_using=create_using)
    G.add_edge(3, 3, weight=6)
    fit = planted.maximize_modularity(G)
    same = planted.fit_planted_partition(G, penalty=fit.penalty, degree_corrected=True)
    for result in fit, same:
        assert result.objective == pytest.approx(nx.community.modularity(G, result.communities))
    inner = [G.subgraph(nodes).size("weight") for nodes in fit.communities]
    assert planted.community_summary(G, fit)["inner_weight"] == pytest.approx(inner)


@over({name: COMMUNITY_CALLS[name] for name in ("sdp", "fit")})
@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_a_given_penalty_is_in_the_unit_of_the_weights(call, unit):
    assert call(karate(lambda w: w * unit), penalty=0.4 * unit) == call(karate(), penalty=0.4)


@pytest.mark.parametrize("name", COMMUNITY_FUNCTIONS)
def test_a_bad_k_or_scale_is_named_with_its_value(name):
    scale = "resolution" if "modularity" in name else "penalty"
    for argument, value in *(("k", k) for k in (0, 35, 2.0, True)), (scale, -1), (scale, np.nan):
        with pytest.raises(InvalidInputError, match=f"^{argument} .*{re.escape(repr(value))}"):
            RAW_CALLS[name](karate(), **{argument: value})


@pytest.mark.parametrize("value", [0, 35, 2.0, True])
@pytest.mark.parametrize(
    "call",
    [
        partial(planted.planted_clusters, cluster_size=1),
        partial(planted.fit_planted_clusters, cluster_size=1),
        planted.dense_subgraph,
        planted.dense_subgraph_test,
    ],
)
def test_a_bad_count_or_size_of_clusters_is_named_with_its_value(call, value):
    with pytest.raises(InvalidInputError, match=f"(num_clusters|size).*{value}"):
        call(karate(), value)


@over(
    {name: lambda G, x, f=f: f(G, initial=x) for name, f in COMMUNITY_FUNCTIONS.items()}
    | {"stability": planted.node_stability, "memberships": planted.membership_probabilities}
    | DESCRIBING_CALLS
    | {"misclassified": lambda G, x: planted.misclassified(planted.maximize_modularity(G), x)}
)
def test_a_bad_partition_is_named_wherever_one_is_taken(call):
    for bad in [range(20), range(19, 34)], [0] * 33, [np.nan] * 34, 3:
        with pytest.raises(InvalidInputError, match=r"^(initial|communities|found)"):
            call(karate(), bad)


@pytest.mark.parametrize(
    ("call", "method"),
    [
        *(
            (call, method)
            for call in (*COMMUNITY_FUNCTIONS.values(), planted.sdp_hierarchy)
            for method in ("admm", "cuts", "exact")
        ),
        *(
            (UNDIRECTED_CALLS[name], method)
            for name in ("clusters", "fit clusters", "subgraph")
            for method in ("sdp", "nuclear", "mle")
        ),
        (UNDIRECTED_CALLS["subgraph test"], "scan"),
    ],
)
def test_too_large_names_the_memory_and_a_method_that_works(call, method):
    path = sparse.eye_array(20_000, k=1) + sparse.eye_array(20_000, k=-1)
    with pytest.raises(InvalidInputError, match=f"method='{method}'.*GB of memory") as caught:
        call(path, method=method)
    call(karate(), method=re.findall(r"Use method='(\w+)'", str(caught.value))[0])


@over({name: call for name, call in SEEDED_CALLS.items() if name != "reduction"})
def test_ctrl_c_is_raised_and_the_next_call_works(call, monkeypatch, request):
    # A shell starts its background jobs with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    expected, steps, proceed = call(karate()), count(), Monitor.proceed

    def interrupting(self, stage):
        if next(steps) == 1:
            _thread.interrupt_main()
        return proceed(self, stage)

    monkeypatch.setattr(Monitor, "proceed", interrupting)
    with pytest.raises(KeyboardInterrupt):
        call(karate())
    assert call(karate()) == expected


def answers_on_a_view_of_strings():
    G = nx.relabel_nodes(karate(), str)
    view = G.subgraph(set(G) - {"11"})
    return {name: call(view) for name, call in CALLS.items()}


def test_another_process_with_another_hash_seed_gives_the_same_answers():
    code = (
        "import pickle, runpy, sys\n"
        "answers = runpy.run_path(sys.argv[1])['answers_on_a_view_of_strings']()\n"
        "pickle.dump(answers, sys.stdout.buffer)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "4321"}
    output = subprocess.check_output([sys.executable, "-c", code, __file__], env=environment)
    assert pickle.loads(output) == answers_on_a_view_of_strings()


MODEL = {"n": 20, "num_clusters": 2, "cluster_size": 10, "p": 0.5, "q": 0.1}


@pytest.mark.parametrize("call", [planted.planted_cluster_graph, planted.recovery_limits])
def test_a_bad_model_is_named_and_a_tiny_q_works(call):
    for name in "pq":
        for value in -0.1, 1.1, np.nan:
            with pytest.raises(InvalidInputError, match=f"^{name} .*{value}"):
                call(**MODEL | {name: value})
    with pytest.raises(InvalidInputError, match="do not fit"):
        call(**MODEL | {"cluster_size": 11})
    call(**MODEL | {"q": 1e-20})


def test_seeds_of_the_generator():
    test_seeds(lambda _, seed: list(planted.planted_cluster_graph(**MODEL, seed=seed).edges))


def test_a_bad_phase_is_named():
    with pytest.raises(InvalidInputError, match=r"^alpha .*nan"):
        planted.phase_region(np.nan, 0.5)
    for call in partial(planted.phase_region, 0.3, 0.5), planted.plotting.phase_diagram:
        with pytest.raises(InvalidInputError, match=r"^problem .*'other'"):
            call(problem="other")

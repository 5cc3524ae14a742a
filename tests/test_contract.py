"""What every public function does with its input."""

import copy
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from fractions import Fraction
from functools import partial
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import sparse

import nx_planted as planted
from nx_planted import InvalidInputError
from nx_planted._inputs.network import read_network
from nx_planted._inputs.partitions import read_partition


def halves(G):
    nodes = sorted(G) if isinstance(G, nx.Graph) else list(range(np.shape(G)[0]))
    return [nodes[:17], nodes[17:]]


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
    for G in karate(create_using=nx.DiGraph), sparse.triu(nx.adjacency_matrix(karate())):
        with pytest.raises(nx.NetworkXNotImplemented):
            call(G)


@over(COMMUNITY_CALLS)
def test_an_asymmetric_array_is_a_directed_graph(call):
    G = karate(create_using=nx.DiGraph)
    G.add_edge(4, 4, weight=3)
    assert call(nx.to_scipy_sparse_array(G, nodelist=range(34))) == call(G)


@over(COMMUNITY_CALLS)
def test_any_hashable_nodes_come_back(call):
    names = [object(), "one", (2, "b"), frozenset({3}), 4.5, b"five", -6, 10**30, *range(8, 34)]
    G = nx.relabel_nodes(karate(), dict(enumerate(names)))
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
        "stability": partial(planted.node_stability, replicates=4),
        "memberships": lambda G, x: planted.membership_probabilities(G, x)[2].tolist(),
        "misclassified": lambda G, x: planted.misclassified(planted.maximize_modularity(G), x),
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


@over(COMMUNITY_CALLS)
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


@over(COMMUNITY_CALLS | {"test": INFERENCE_CALLS["test"]})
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

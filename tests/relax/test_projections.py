import signal

import networkx as nx
import numpy as np
import pytest
import scs
from hypothesis import given
from hypothesis import strategies as st

import nx_planted
from nx_planted._relax import scs_cone, tracking
from nx_planted._relax.boxes import FixedSum
from nx_planted._relax.scs_cone import MAX_SCS_NODES, ScsProjection
from nx_planted._relax.spectral_sets import NuclearBall, PsdCone, Spectraplex

seeds = st.integers(0, 10**6)


def symmetric(n, rng):
    matrix = rng.standard_normal((n, n))
    return matrix + matrix.T


def positive_part(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 0)) @ vectors.T


def dense(point, n):
    matrix = np.zeros((n, n))
    point.add_to(matrix, 1.0)
    return matrix


@given(st.integers(1, 40), st.sampled_from([0, 1e-12, 1, 1e12]), seeds)
def test_scs_projection_equals_eigh(n, scale, seed):
    project, rng = ScsProjection(n), np.random.default_rng(seed)
    for matrix in symmetric(n, rng), np.eye(n), -np.eye(n), symmetric(n, rng):
        assert (
            np.abs(project(scale * matrix) - scale * positive_part(matrix)).max() <= 1e-10 * scale
        )


@pytest.mark.parametrize(
    "call", [nx_planted.sdp_communities, nx_planted.modularity_sdp_communities]
)
@pytest.mark.parametrize("weight", ["weight", None])
def test_default_call_on_karate_goes_through_scs(call, weight, monkeypatch):
    solves, solve = [], scs.SCS.solve
    monkeypatch.setattr(scs.SCS, "solve", lambda *args: solves.append(1) or solve(*args))
    call(nx.karate_club_graph(), weight=weight)
    assert len(solves) >= 10


@pytest.fixture
def scs_catches_sigint(monkeypatch):
    """Make SCS's next solve end as it does on SIGINT, and restore the process's handler after."""
    caught, solve = [{"info": {"status_val": scs.SIGINT}}], scs.SCS.solve
    monkeypatch.setattr(scs.SCS, "solve", lambda *args: caught.pop() if caught else solve(*args))
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


@pytest.mark.usefixtures("scs_catches_sigint")
def test_an_interrupt_that_scs_catches_is_raised():
    with pytest.raises(KeyboardInterrupt):
        ScsProjection(2)(np.eye(2))


@pytest.mark.usefixtures("scs_catches_sigint")
@pytest.mark.parametrize("is_ignored", [False, True])
def test_the_users_handler_decides_what_an_interrupt_does(is_ignored):
    calls = []
    signal.signal(signal.SIGINT, signal.SIG_IGN if is_ignored else lambda *_: calls.append(1))
    try:
        projection = ScsProjection(2)(np.eye(2))
    except KeyboardInterrupt:
        pytest.fail("the default handler ran")
    assert projection == pytest.approx(np.eye(2))
    assert len(calls) == (not is_ignored)


def test_scs_is_constructed_under_its_lock(monkeypatch):
    owned = []
    monkeypatch.setattr(scs, "SCS", lambda *_, **__: owned.append(scs_cone._LOCK._is_owned()))
    ScsProjection(2)
    assert owned == [True]


def test_larger_matrices_of_high_rank_are_left_to_lapack(monkeypatch):
    monkeypatch.delattr(scs, "SCS")
    n, rng = MAX_SCS_NODES + 1, np.random.default_rng(0)
    matrix = symmetric(n, rng)
    point = PsdCone(np.eye(n), rng).project(matrix)
    assert dense(point, n) == pytest.approx(positive_part(matrix))


@pytest.mark.parametrize("rank", [0, 3, 25, 70])
def test_tracking_finds_the_projection_at_any_rank(rank):
    rng = np.random.default_rng(rank)
    axes = np.linalg.qr(symmetric(100, rng))[0]
    matrix = (axes * np.r_[rng.uniform(1, 9, rank), -rng.uniform(1, 3, 100 - rank)]) @ axes.T
    cone = PsdCone(np.ones((100, 1)), rng)
    for _ in range(150):
        point = cone.project(matrix)
    assert cone._space.is_worthwhile == (rank < 50)
    assert dense(point, 100) == pytest.approx(positive_part(matrix), abs=1e-6)


@pytest.mark.parametrize("lowest", [-3, -30, -300])
def test_fixed_steps_follow_a_moving_matrix(lowest, monkeypatch):
    """Every call is checked, diagonalised or not. The lowest eigenvalue can make steps unstable."""
    searches, improve = [], tracking._improve
    monkeypatch.setattr(tracking, "_improve", lambda *args: searches.append(1) or improve(*args))
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(symmetric(100, rng))[0]
    values = np.r_[9, 9, rng.uniform(1, 9, 8), lowest, -rng.uniform(1, 3, 89)]
    matrix, change = (axes * values) @ axes.T, 1e-6 * symmetric(100, rng)
    cone = PsdCone(np.ones((100, 1)), rng)
    for call in range(390):
        matrix += change
        point = cone.project(matrix)
        if call >= 380:
            assert dense(point, 100) == pytest.approx(positive_part(matrix), abs=3e-4)
    assert (len(searches) < 100) == (lowest > -300)


def test_the_positive_part_of_a_nearly_diagonal_matrix_is_right_to_first_order():
    diagonal = np.diag([-3, -1, -1, 0.5, 2, 2, 7])
    matrix = diagonal + 1e-4 * symmetric(7, np.random.default_rng(0))
    part = tracking._positive_part(matrix + 4 * np.eye(7), 4.0)
    assert part == pytest.approx(positive_part(matrix), abs=1e-6)


def is_nearest(matrix, projection, members):
    return all(np.vdot(matrix - projection, member - projection) <= 1e-5 for member in members)


@given(st.integers(2, 9), st.sampled_from([0.01, 1, 100]), seeds)
def test_projections_for_known_sizes_are_nearest_members(n, scale, seed):
    rng = np.random.default_rng(seed)
    matrices, box = [scale * symmetric(n, rng) for _ in range(6)], FixedSum(n)
    boxed = [np.empty((n, n)) for _ in matrices]
    for matrix, out in zip(matrices, boxed, strict=True):
        box.project(matrix, out)
    assert boxed[0].sum() == pytest.approx(n)
    assert 0 <= boxed[0].min() <= boxed[0].max() <= 1
    assert is_nearest(matrices[0], boxed[0], boxed)

    in_ball = [dense(NuclearBall(n, 2).project(matrix), n) for matrix in matrices]
    assert np.linalg.norm(in_ball[0], "nuc") == pytest.approx(
        min(2, np.linalg.norm(matrices[0], "nuc"))
    )
    assert is_nearest(matrices[0], in_ball[0], in_ball)

    traced = [dense(Spectraplex(np.ones((n, 1)), 2, rng).project(matrix), n) for matrix in matrices]
    assert traced[0].trace() == pytest.approx(2)
    assert np.linalg.eigvalsh(traced[0])[0] > -1e-9
    assert is_nearest(matrices[0], traced[0], traced)

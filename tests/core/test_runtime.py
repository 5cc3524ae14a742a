import _thread
import io
import signal
import sys
from types import SimpleNamespace

import networkx as nx
import pytest

import nx_planted
from nx_planted._core import monitor, run

GRAPH = nx.gnm_random_graph(200, 600, seed=1)


def test_bar_shows_when_forced_or_on_long_work_in_a_terminal(capsys, monkeypatch):
    def shows(**options):
        nx_planted.modularity_sdp_communities(GRAPH, **options)
        return "steps" in capsys.readouterr().err

    monkeypatch.setattr(monitor, "BAR_DELAY", 0)
    assert shows(progress=True)
    assert not shows()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert shows()
    assert not shows(progress=False)


@pytest.mark.parametrize("method", ["admm", "cuts", "lowrank"])
def test_next_call_works_after_an_interrupt(method, monkeypatch, request):
    # A shell starts its background jobs with SIGINT ignored.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    expected = nx_planted.modularity_sdp_communities(GRAPH, method=method)
    steps, proceed = iter(range(10**9)), monitor.Monitor.proceed

    def interrupting(self, stage):
        if next(steps) == 20:
            _thread.interrupt_main()
        return proceed(self, stage)

    monkeypatch.setattr(monitor.Monitor, "proceed", interrupting)
    with pytest.raises(KeyboardInterrupt):
        nx_planted.modularity_sdp_communities(GRAPH, method=method)
    assert nx_planted.modularity_sdp_communities(GRAPH, method=method) == expected


@pytest.mark.parametrize("k", [None, 3])
def test_threads_and_batches_change_no_answer(k, monkeypatch):
    G = nx.powerlaw_cluster_graph(200, 2, 0.9, seed=1)
    expected = nx_planted.sdp_communities(G, k, method="lowrank")
    monkeypatch.setattr(run, "PARALLEL_SIZE", 0)
    monkeypatch.setattr(run, "WATCHED_SIZE", 0)
    monkeypatch.setattr(monitor, "BATCH_SIZE", 300)
    assert nx_planted.sdp_communities(G, k, method="lowrank") == expected


@pytest.mark.parametrize("progress", [None, True])
@pytest.mark.parametrize("kind", ["logger", "closed", "missing"])
def test_any_stderr_will_do(kind, progress, monkeypatch):
    closed = io.StringIO()
    closed.close()
    streams = {"logger": SimpleNamespace(write=len), "closed": closed, "missing": None}
    monkeypatch.setattr(sys, "stderr", streams[kind])
    assert nx_planted.modularity_sdp_communities(nx.path_graph(9), progress=progress)


def test_only_loading_code_stops_the_clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(monitor, "perf_counter", lambda: now[0])
    monkeypatch.setattr(monitor, "_loading", monitor._loading)
    watch = monitor.Monitor(2)
    with monitor.loading_code(), monitor.loading_code():
        now[0] += 10
        assert watch.proceed("another thread")
    now[0] += 1
    assert watch.remaining == pytest.approx(1)
    assert watch.seconds == 11
    now[0] += 1.5
    assert not watch.proceed("late")

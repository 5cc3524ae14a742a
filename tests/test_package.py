"""The package as a whole, in processes of its own."""

import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import nx_planted


def run(code, **environment):
    command = [sys.executable, "-W", "error", "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_importing_networkx_stays_light_and_silent():
    loaded = run("import sys, networkx; print(*sys.modules)").split()
    assert "nx_planted.backend.info" in loaded
    assert not {"numpy", "numba", "scipy", "sklearn", "scs"} & set(loaded)


def test_hash_seed_and_thread_count_change_nothing():
    code = (
        "import networkx as nx, nx_planted as p\n"
        "G = nx.relabel_nodes(nx.powerlaw_cluster_graph(120, 2, 0.8, seed=1), str)\n"
        "print([sorted(c) for c in p.modularity_sdp_communities(G.subgraph(set(G) - {'7'}))])"
    )
    assert len({run(code, PYTHONHASHSEED=n, OMP_NUM_THREADS=n) for n in "12"}) == 1


def test_help_needs_no_matplotlib():
    code = "import sys; sys.modules['matplotlib'] = None; import nx_planted; help(nx_planted)"
    assert "sdp_communities" in run(code)


def test_a_missing_matplotlib_names_the_extra():
    code = """
import sys, nx_planted
sys.modules["matplotlib"] = None
try:
    nx_planted.plotting
except ImportError as error:
    print(error)
"""
    assert "nx-planted[plot]" in run(code)


def test_version_is_that_of_the_distribution():
    assert nx_planted.__version__ == version("nx-planted")


def test_a_call_leaves_the_process_as_it_was_and_works_after_the_main_thread():
    code = """
import contextlib, io, multiprocessing, threading, networkx as nx, nx_planted
from nx_planted._core import run

G = nx.karate_club_graph()
with contextlib.redirect_stderr(io.StringIO()):
    nx_planted.modularity_sdp_communities(G, method="lowrank", progress=True)
print(multiprocessing.get_start_method(allow_none=True), threading.active_count())

def late():
    threading.main_thread().join()
    run.PARALLEL_SIZE = run.WATCHED_SIZE = 0
    print(len(nx_planted.modularity_sdp_communities(G, 2, method="lowrank")))

threading.Thread(target=late).start()
"""
    assert run(code).split() == ["None", "1", "2"]


def test_exports_agree_with_the_stub_and_the_reference():
    names = sorted({*dir(nx_planted), "plotting"})
    root = Path(__file__).parents[1]
    stub = Path(nx_planted.__file__).with_suffix(".pyi").read_text()
    assert sorted(re.findall(r" as (\w+)", stub)) == names
    reference = (root / "docs" / "reference.md").read_text()
    for name in names:
        assert getattr(nx_planted, name).__doc__
        assert re.search(rf"`{name}\b", reference), name
    with pytest.raises(AttributeError, match="louvain"):
        _ = nx_planted.louvain

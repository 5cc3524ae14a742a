"""Published values on public graphs. These tests skip without the data folder."""

import doctest
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import nx_planted as planted
from benchmarks.common import load, load_truth


@pytest.mark.parametrize(
    ("name", "best", "relaxed"),
    [
        ("karate", 0.419790, 0.43878),
        ("dolphins", 0.528519, 0.55543),
        ("polbooks", 0.527237, 0.55901),
        ("football", 0.604570, 0.61928),
        ("jazz", 0.445144, 0.46369),
        ("polblogs", 0.427041, 0.43663),
    ],
)
def test_best_modularity_and_relaxation(data, name, best, relaxed):
    result = planted.maximize_modularity(load(data, name), method="admm", tol=1e-4)
    assert result.objective == pytest.approx(best, abs=1e-6)
    assert relaxed - 1e-5 <= result.upper_bound <= relaxed + 2e-4


def test_political_blogs(data):
    G = load(data, "polblogs")
    truth, result = load_truth(data, "polblogs", G), planted.maximize_modularity(G, 2)
    assert result.objective >= 0.4256
    assert planted.misclassified(truth, result.communities) <= 60
    assert planted.misclassified(truth, planted.sdp_communities(G, 2)) <= 64


def test_the_page_on_the_talk_with_its_data(data, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / "talk.md").read_text(encoding="utf-8")
    section = page[page.index("## The political blogs") :].replace("# doctest: +SKIP", "")
    names = {"nx": nx, "np": np, "nx_planted": planted}
    examples = doctest.DocTestParser().get_doctest(section, names, "talk.md", None, 0)
    monkeypatch.chdir(data / "raw")
    assert doctest.DocTestRunner().run(examples).failed == 0


def test_football_has_twelve_conferences(data):
    G = load(data, "football")
    assert len(planted.sdp_communities(G)) == 12
    assert planted.community_test(G, trials=39).pvalue == 1 / 40


@pytest.mark.parametrize(
    ("name", "read", "weight"),
    [
        ("USAir97.net", nx.read_pajek, "weight"),
        ("lesmis.graphml", nx.read_graphml, "weight"),
        ("netscience.gml", nx.read_gml, "value"),
    ],
)
def test_files_as_networkx_reads_them(data, name, read, weight):
    G = read(data / "raw" / name)
    found = planted.modularity_sdp_communities(G, weight=weight)
    louvain = nx.community.louvain_communities(G, weight, seed=0)
    assert nx.community.modularity(G, found, weight) >= nx.community.modularity(G, louvain, weight)

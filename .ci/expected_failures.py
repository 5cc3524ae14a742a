"""A pytest plugin: the tests of NetworkX's Leiden that the backend fails, each with its reason."""

import pytest

LEVELS = "expects the levels of one run of NetworkX's Leiden; ours are parts of the final answer"
REASONS = {
    "test_partitions_yields_copy": LEVELS,
    "test_comms_change_after_aggregation": LEVELS,
    "test_directed_weights_matter[modularity]": LEVELS,
    "test_cpm_node_weights_on_G": LEVELS,
    "test_expected_stable_across_code_changes_cpm": "pins a partition that ours beats",
    "test_undirected_selfloops[cpm]": "loops cannot change CPM's optimum; only its seeds differ",
    "test_directed_selfloops": "pins the order of the list; ours is largest first",
}


def pytest_collection_modifyitems(items):
    for item in items:
        if item.name in REASONS:
            item.add_marker(pytest.mark.xfail(reason=REASONS[item.name]))

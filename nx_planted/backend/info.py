"""What NetworkX reads about the backend during its own import. Import nothing here."""

_NOTE = (
    "Runs the low-rank solver of nx_planted. The levels are nested parts of its final "
    "partition. It declines `theta`, a negative resolution, and numbers that are not finite."
)


def get_info() -> dict[str, object]:
    """The entry point `networkx.backend_info`."""
    return {
        "backend_name": "planted",
        "project": "nx-planted",
        "package": "nx_planted",
        "short_summary": "Community detection by semidefinite programming.",
        "functions": {
            "leiden_communities": {"additional_docs": _NOTE},
            "leiden_partitions": {"additional_docs": _NOTE},
        },
    }

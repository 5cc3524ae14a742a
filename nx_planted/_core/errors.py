"""The error for a bad value, and the warning for a doubtful one."""

import inspect
import traceback
import warnings

import networkx as nx


class InvalidInputError(ValueError, nx.NetworkXError):
    """An argument or an edge weight has a bad value, or the graph is too large for the method."""


def warn(message: str) -> None:
    """Issue a `UserWarning` that points at the first caller outside this package."""
    package = __name__.partition(".")[0]
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    is_inside = [
        frame.f_globals.get("__name__", "").partition(".")[0] == package for frame in frames
    ]
    warnings.warn(message, stacklevel=1 + [*is_inside, False].index(False))

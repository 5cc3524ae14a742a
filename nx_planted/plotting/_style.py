"""What the pictures share."""

from typing import Any

# Nodes are named in a picture of at most this many.
MAX_NAMED_NODES = 40

# A name is the user's text: neither mathtext nor TeX may read it.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}

BLUE, RED = "#2f6690", "#d1495b"

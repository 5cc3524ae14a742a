"""From multiples of a network's unit back to the caller's weights."""


def in_unit(value: float, unit: float = 1.0) -> float:
    """`value` times `unit`, to the 13 digits that reading the weights has kept."""
    return float(f"{value * unit:.13g}")

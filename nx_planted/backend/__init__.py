"""The NetworkX backend `planted`."""

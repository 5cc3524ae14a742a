"""The talk's limits of recovery, and its hardness reduction."""

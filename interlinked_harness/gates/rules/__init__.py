"""The guard's rule that keeps agents from changing what a gate judges them by."""

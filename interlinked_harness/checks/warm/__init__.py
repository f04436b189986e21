"""Type checkers that a worker keeps alive between jobs."""

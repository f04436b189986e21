"""Python in the graph."""

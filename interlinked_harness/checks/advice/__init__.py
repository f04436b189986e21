"""What is worth knowing before a call. It comes from the store and the graph's summaries, never from a worker."""

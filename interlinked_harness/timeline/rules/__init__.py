"""The guard's rules on what an agent may do with the timeline."""

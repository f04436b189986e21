"""The guard's rules that keep agents off each other's work."""

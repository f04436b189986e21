"""Checkpoints: copies of a working tree that are stored outside it and can be restored."""

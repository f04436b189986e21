"""Copies of a working tree, kept outside it, and the way back to them."""

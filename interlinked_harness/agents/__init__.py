"""This package declares the coding agents that we support: how to read each one's payloads, and how to answer it."""

"""The coding agents that we support: how each one's payloads are read, and how it is answered."""

"""The agent's own test runs: recognising one, reading its result, and deciding which results still apply."""

"""The agent's own test runs: recognising one, reading its result, and which results still count."""

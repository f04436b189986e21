"""Several agents and several developers: who is at work, who holds which file, and the team's server."""

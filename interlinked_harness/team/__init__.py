"""Coordinates several agents and several developers: who is active, who has reserved which file, and the team's server.

The *cohort* is one developer's agents in this clone. A *reservation* is their claim on a file, and a *lease* is a
reservation as the team's server holds it.
"""

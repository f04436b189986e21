"""Tracks each check from the edit that calls for it until the agent has fixed what it found."""

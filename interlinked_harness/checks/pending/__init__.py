"""Checks that an edit has made necessary, from the edit until the agent has fixed what they found."""

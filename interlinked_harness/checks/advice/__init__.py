"""Advice for an agent before a call. It uses the store and the import graph's summaries, and needs no worker."""

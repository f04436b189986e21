"""A model of what shell text would run. Nothing here executes it."""

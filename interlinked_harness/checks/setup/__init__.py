"""Checks a whole project at Stop, after an agent has changed a tool's config, a manifest or the installed packages."""

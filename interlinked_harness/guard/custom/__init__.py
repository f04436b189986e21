"""Rules that are made from a project's config."""

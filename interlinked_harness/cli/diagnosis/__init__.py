"""Whether a project is protected, and if not, why."""

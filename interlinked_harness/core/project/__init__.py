"""Where a project and its state live, and what git knows about it."""

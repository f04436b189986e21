"""`make trial`: seeded edits to a real project, with what the harness says compared against the project's own tools."""

"""The error history: edits that failed a check, how they were fixed, and which earlier error is like a new one."""

"""The SQLite file that outlives the daemon."""

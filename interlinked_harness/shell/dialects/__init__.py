"""Other shells, each translated into the POSIX script that would do the same, so that the same rules judge it."""

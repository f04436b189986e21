"""The development scripts behind `make run`, `make bench` and `make docs`. They are not part of the package."""

"""What `make run`, `make bench` and `make docs` run. Not part of the package."""

"""Model programs in other languages that are passed to an interpreter inline, as with `python -c`."""

"""Programs in other languages that are given to an interpreter inline."""

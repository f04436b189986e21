"""A seeded fuzzer for the parsers that this project wrote."""

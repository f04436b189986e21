"""The benchmarks behind `make bench`. Alternatives are timed in turns within one run, and reported as ratios."""

"""`make bench`: things timed in turns within one run, and reported as ratios."""

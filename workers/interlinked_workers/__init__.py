"""What runs inside the worker pools: one loop, and a `handle` function per pool."""

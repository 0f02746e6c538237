"""Ways of gaming a scorer, and how far they get: `python -m benchmarks.manipulations`."""

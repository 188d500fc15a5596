"""gpugraph against the fastest peer for each job. Run `python -m benchmarks --help`."""

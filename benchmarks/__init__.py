"""Measure Fairstars against its targets and its peers: `python -m benchmarks --help`."""

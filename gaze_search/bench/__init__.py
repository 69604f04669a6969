"""Benchmarks: datasets, peers, metrics and reports."""

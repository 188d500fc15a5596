"""Seeded workloads, timing and quality measures for benchmarks."""

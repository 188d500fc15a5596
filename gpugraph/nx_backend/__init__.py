"""The NetworkX backend. NetworkX loads this package by its entry point, on first use."""

"""Measurements of the lessons. docs/performance.md holds the results."""

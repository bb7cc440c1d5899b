"""The last lesson under faults, watched from outside. See docs/performance.md."""

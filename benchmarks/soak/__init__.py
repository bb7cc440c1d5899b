"""The last lesson under faults, watched from outside. See docs/reliability.md."""

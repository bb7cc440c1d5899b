"""`oneloop eval`: a lesson and a real model on ten small tasks. See docs/evaluation.md."""

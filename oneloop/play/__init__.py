"""`oneloop play`: a lesson's real agent, with the learner as its model. See docs/play.md."""

"""The tools of the One Loop course: scripted API, demos, diffs and site pages."""

task: Why did the nightly import fail? Put the cause in NOTES.md.
args: [--permission-mode, bypassPermissions]
files:
  logs.py: |
    """Prints one worker's log of last night."""
    import sys

    for batch in range(1, 301):
        if (sys.argv[1], batch) == ("3", 217):
            print("batch 217: ERROR the date 31/02/2026 does not exist")
        else:
            print(f"batch {batch}: imported 500 rows, worker {sys.argv[1]}")
turns:
  - calls: [{bash: {command: python logs.py 1}}]
    note: The first request is small. Three logs of 300 lines come next.
  - calls: [{bash: {command: python logs.py 2}}]
  - calls: [{bash: {command: python logs.py 3}}]
  - expect: ERROR the date
    calls: [{write_file: {path: NOTES.md, content: "Worker 3, batch 217: a bad date.\n"}}]
  - expect_error: false
    calls: [{read_file: {path: NOTES.md}}]
    note: The model has finished with the logs, but they are in this request.
  - expect_history:
      - "batch 1: imported 500 rows, worker 1"
      - "batch 300: imported 500 rows, worker 3"
    say: Worker 3 met the date 31/02/2026. The cause is in NOTES.md.
    note: And in this one.
failure: >-
  One line of 900 mattered. The other 899 stay in the history, and you pay for them in every
  request until the conversation ends.

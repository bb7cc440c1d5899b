task: Why did the nightly import fail?
files:
  .claude/settings.json: '{"permissions": {"allow": ["Bash(python logs.py:*)"]}}'
  logs.py: |
    """Prints one worker's log of last night."""
    import sys

    for batch in range(1, 301):
        if (sys.argv[1], batch) == ("3", 217):
            print("batch 217: ERROR the date 31/02/2026 does not exist")
        else:
            print(f"batch {batch}: imported 500 rows, worker {sys.argv[1]}")
turns:
  - calls:
      - task:
          prompt: Read the logs of workers 1 to 3 with `python logs.py N`. Report the first error.
  - expect: batch 217
    expect_nowhere: imported 500 rows
    note: The subagent read 900 lines. The lead's history gained one sentence.
    say: Worker 3 failed at batch 217, on the date 31/02/2026, which does not exist.
scripts:
  subagent:
    match: Read the logs of workers
    turns:
      - expect_nowhere: nightly import
        note: The subagent starts with nothing but its prompt.
        calls: [{bash: {command: python logs.py 1}}]
      - calls: [{bash: {command: python logs.py 2}}]
      - calls: [{bash: {command: python logs.py 3}}]
      - expect: ERROR the date
        say: "Worker 3, batch 217: the date 31/02/2026 does not exist. The other logs are clean."

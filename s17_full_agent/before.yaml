task: Why did the nightly import fail?
args: [--permission-mode, bypassPermissions]
files:
  logs.py: |
    import sys

    for batch in range(100):
        print(f"worker {sys.argv[1]}: batch {batch} imported, 500 rows, no errors")
turns:
  - calls: [{task: {prompt: Search the logs of all the workers.}}]
    note: The lead's own history is small, and stays so.
  - expect: no error in the logs
    say: The logs show no error.
scripts:
  subagent:
    match: Search the logs
    turns:
      - calls: [{bash: {command: "python logs.py {{n}}"}}]
        repeat: 15
      - expect_history: ["worker 1: batch 99", "worker 15: batch 99"]
        say: There is no error in the logs.
        note: This is the subagent's 16th request. Each one carried every log that came before it.
prints: The logs show no error.
never_prints: [$, tokens, cost]
failure: >-
  A five-word answer took 18 requests, and the agent never said what they cost. You would find
  out from the bill.

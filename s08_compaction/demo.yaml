task: Audit the orders, page by page. Never change the data.
args: [--permission-mode, bypassPermissions]
env: {AGENT_COMPACT_TOKENS: "6000"}
context_limit: 6000
files:
  orders.py: |
    """Prints one page of orders, or all of them."""
    import sys

    for page in range(1, 51) if sys.argv[1] == "all" else [int(sys.argv[1])]:
        for order in range(page * 50, page * 50 + 50):
            print(f"order {order}: paid, shipped, confirmed")
turns:
  - calls:
      - todo_write: {todos: [{content: Audit every page, status: in_progress}]}
      - bash: {command: python orders.py all}
  - expect: [.agent/outputs/, characters cut]
    note: The list of all orders was too long, so it was saved and the model got its ends.
    calls: [{bash: {command: python orders.py 1}}]
  - calls: [{bash: {command: "python orders.py {{n}}"}}]
    repeat: 2
  - expect_history: Cleared. The text is in
    expect_nowhere: <summary>
    note: This request is smaller than the last. The old, long result was cleared, leaving one line.
    calls: [{bash: {command: python orders.py 3}}]
  - calls: [{bash: {command: "python orders.py $((3 + {{n}}))"}}]
    repeat: 47
  - expect_history: [<summary>, Never change the data., "[>] Audit every page"]
    note: The user's request and the todos have come through each summary, word for word.
    say: All 50 pages are in order, and I changed nothing.
summary:
  - expect: Never change the data.
    note: Clearing is no longer enough, so the model is asked for a summary to replace the history.
    say: "Done: the pages so far are all paid and shipped. State: nothing changed. Left: the rest."

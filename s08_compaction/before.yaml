task: Audit the orders, page by page. Never change the data.
args: [--permission-mode, bypassPermissions]
env: {AGENT_COMPACT_TOKENS: "4000"}
context_limit: 4000
files:
  orders.py: |
    """Prints one page of orders."""
    import sys

    page = int(sys.argv[1])
    for order in range(page * 50, page * 50 + 50):
        print(f"order {order}: paid, shipped, confirmed")
turns:
  - calls: [{bash: {command: python orders.py 1}}]
    note: The window is 4,000 tokens here. Each page adds over 400, and nothing ever leaves.
  - calls: [{bash: {command: "python orders.py $((1 + {{n}}))"}}]
    repeat: 11
  - say: All 12 pages are in order, and I changed nothing.
refusal: prompt is too long
exit_status: 1
failure: >-
  The history outgrew the window, so the API refused it and the agent stopped in the middle of the
  audit. To try again would send the same history.

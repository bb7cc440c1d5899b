title: Cheaper than the bill
task: |
  You ran a long task with `--max-budget-usd 1`. It finished, and reported a cost of 30 cents.
  Your account was charged several dollars.

  The answers are fine. In a conversation, `/cost` shows a plausible number of output tokens, and
  0 on every other line.
hints:
  - >-
    A stream reports usage in two of its events. Which counts come in which?
  - >-
    `Meter.add` counts what it is given. Follow `reply["usage"]` through `assemble`, from
    `message_start` to `message_delta`.
  - >-
    `message_start` brings the input counts, and `message_delta` may bring only the output's.
    Merge the second into the first, and do not let a null replace a count.
starter:
  - old: 'reply["usage"] |= {kind: n for kind, n in (event.get("usage") or {}).items() if n}'
    new: reply["usage"] = event.get("usage") or {}
fails: test_cost_covers_children_and_cached_tokens
why: |
  The last event's usage replaced the first one's, and with it went every input count, which is
  most of what an agent pays for. Nothing failed, because a missing count is read as 0. Compaction
  had lost the API's count too, and was going by its estimate.

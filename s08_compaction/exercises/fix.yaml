title: Compaction that never starts
task: |
  On a long task the agent never prints `Cleared` or `Summarised`. The history grows far past
  `AGENT_COMPACT_TOKENS`, until the API answers that the prompt is too long. Against an endpoint
  with no prompt cache, the same code compacts on time.

  Find out why, and mend it.
hints:
  - >-
    Print count_tokens(agent) in each round. Does it grow with the history?
  - >-
    Now print the whole `usage` of each reply. Where did the other tokens go?
  - >-
    input_tokens leaves out what was read from the cache or written to it. Add cache_read_input_tokens
    and cache_creation_input_tokens, either of which may be missing or None.
starter:
  - old: |2
          """Cached tokens cost less, but they fill the window all the same."""
          kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
          return sum((reply.get("usage") or {}).get(kind) or 0 for kind in kinds)
    new: |2
          """The size of the request that this reply answers."""
          usage = reply.get("usage") or {}
          return int(usage.get("input_tokens") or 0)
fails: test_old_results_are_cleared_in_batches_and_can_be_found_again
why: |
  `input_tokens` counts only the part of a prompt that the cache did not touch, which is almost
  nothing when the cache works. Cached tokens cost less, but they fill the window all the same.
  The size of a prompt is the sum of all three counts.

title: Compaction that never starts
task: |
  On a long task the agent never prints `Cleared` or `Summarised`. The history grows far past
  `AGENT_COMPACT_TOKENS`, until the API answers that the prompt is too long. Against an endpoint
  with no prompt cache, the same code compacts on time.

  Find out why, and repair it.
hints:
  - >-
    Print count_tokens(agent) in each round. Does it grow with the history?
  - >-
    Now print the whole `usage` of each reply. Where did the other tokens go?
  - >-
    The API reports a prompt in three parts, and prompt_tokens adds up two. The third
    is cache_read_input_tokens.
starter:
  - old: |2
          """The size of the request that got this reply. Cached tokens fill the window like others."""
          kinds = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    new: |2
          """The size of the request that got this reply."""
          kinds = ("input_tokens", "cache_creation_input_tokens")
fails: test_old_results_are_cleared_in_batches_and_can_be_found_again
why: |
  When the cache works, nearly all of a prompt is read from it, so the other two counts cover only
  the newest round. Cached tokens cost less, but they fill the window all the same. The size of a
  prompt is the sum of all three counts.

title: Shrink the history, the cheapest way first
task: |
  Start from s07 and add compaction. The limit is `AGENT_COMPACT_TOKENS`, 50,000 by default. Most
  tests set it to 12,000, and have the API refuse a longer request. They require:

  - A result of over 50,000 characters is saved whole under `.agent/outputs/`, which git ignores.
    The model gets the file's absolute path and both ends, in under 12,000 characters.
  - Requests carry `cache_control={"type": "ephemeral"}`, and a short conversation is never
    rewritten. A request's size is the sum of `input_tokens`, `cache_creation_input_tokens` and
    `cache_read_input_tokens` in its reply's `usage`.
  - Old results are cleared in batches: at most five rewrites in 30 rounds of 2,000 characters
    each, and no summary. A cleared result is one line with the path of its whole text. The last
    three rounds stay, and the model sees every result whole once.
  - If clearing is not enough, a request with no tools asks for a summary. If the work is too long
    for it, its middle is `cut`, and its start and end stay.
  - The first message then holds the summary, the checklist, and the user's first and latest
    requests, word for word and once each. The newest round follows whole, and the request is
    under 70% of the limit. Children compact too, and keep their prompt.
  - A rewrite drops the thinking blocks, and never parts a call from its result.
  - If the summary fails, is blank or is refused, the history is kept, and it is not tried again
    in every round.
  - 1,000 rounds pass with fewer than 50 summaries.
hints:
  - >-
    How large is the history? The API's usage tells you for the last request, in three
    numbers. What has been added since?
  - >-
    Build the three steps in order: save long results in run_tool, then clear old ones,
    then summarise. Send both rewrites through one function that drops thinking blocks.
  - >-
    Do nothing below half of the limit. Above it, clear only if that frees 40% of the
    limit, or 20% once you are past 90%. There, summarise if over 70% remains, and cut
    where the last reply starts.
fails: test_an_oversized_result_is_saved_whole_and_out_of_git
why: |
  Each step loses more than the one before it, so each runs only when the cheaper ones are not
  enough. Any rewrite costs the prompt cache, which is why clearing waits for a large batch. What
  must stay exact is copied, and not trusted to the summary.

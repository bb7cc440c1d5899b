title: Shrink the history, the cheapest way first
task: |
  Start from s07's `code.py` and add compaction. The limit is `AGENT_COMPACT_TOKENS`, 50,000 by
  default. Most tests set it to 12,000, and have the API refuse a longer request. They require:

  - A limit of `80.000` ends the program with status 1, and the word `whole` on stderr.
  - A result of over 50,000 characters is saved whole under `.agent/outputs/`, which git ignores
    with no change to the project's files. The model gets the file's absolute path, with white
    space around it, and both ends of the text, on lines of their own, in under 12,000 characters.
  - Requests carry `cache_control={"type": "ephemeral"}`, and a short conversation is never
    rewritten. A request's size is the sum of `input_tokens`, `cache_creation_input_tokens` and
    `cache_read_input_tokens` in its reply's `usage`.
  - Old results are cleared in batches: one to five rewrites in 30 rounds of 2,000 characters
    each, and no summary. A cleared result is a string of one line, with the absolute path of a
    file in `.agent/outputs/` that holds exactly its text. Just the last three rounds stay.
  - The model sees every result whole once, even in a round that alone is over the limit. One
    round later, a single summary has brought the request back under it.
  - If clearing is not enough, a request with no tools asks for a summary of the old messages. If
    they are too long for it (25 replies of 2,000 characters must be), their middle goes, the word
    `cut` says so, and their start and end stay.
  - The first block of the first message then holds the summary, the checklist, and the user's
    first and latest prompts, word for word. That goes for a prompt that the last reply quotes,
    too. After several summaries, each prompt is still there just once.
  - The newest round follows whole, the oldest reply is gone, and the request is under 70% of the
    limit. Subagents compact too, and keep their prompt.
  - A rewrite drops the thinking blocks, and never parts a call from its result.
  - If the summary fails, is blank or has the stop reason `refusal`, the history is kept and the
    work goes on. It is tried at most 10 times in 45 replies of 1,000 characters.
  - 1,000 rounds of 2,000 characters pass with fewer than 50 summaries.
hints:
  - >-
    How large is the history? The API's usage tells you for the last request, in three
    numbers. What has been added since?
  - >-
    Build the three steps in order: save long results in _finish, then clear old ones,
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

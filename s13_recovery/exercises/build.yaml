title: Survive a failing API
task: |
  Start from s12 and give every model call one policy for failure. The tests require that:

  - A 408, a 429, any 5xx, a dropped connection, a reply that breaks off and
    `schema_enforcement_failed` are retried with the same request, ten tries in all, none of them
    by the SDK. No tool runs twice. A 400 to 404 is not retried, whatever its text says.
  - Each wait is announced on stderr, in the form "in 0.5 s". The first is `AGENT_RETRY_SECONDS`.
    The lesson doubles it up to 32 and adds jitter, which this check leaves to you. A longer
    `retry-after` or `retry-after-ms` wins.
  - Three 529s in a row switch to `FALLBACK_MODEL_ID`, which is named on stderr. Subagents,
    teammates and summaries retry as the lead does.
  - A 413, "prompt is too long", "exceeds the available context size" and
    `model_context_window_exceeded` lead to one compaction and one more try. A second overflow is
    an error that says "too long".
  - A window that the error names is remembered. A summary request that is too long is halved, a
    huge newest result is cut down, and a prompt that can never fit does not spoil the next one.
  - After a 400 that says "Invalid `signature`", the request is sent again with no thinking
    blocks.
  - Text that ends in `max_tokens` or `pause_turn` is continued three times at most, and the
    pieces are joined. After that it is returned with the warning "incomplete". Four cut replies
    in a row that hold calls are an error.
  - A refusal ("refused") or an unknown stop reason (named) runs nothing, and is not retried.
  - In a conversation, a failure prints "Error" and Ctrl-C prints "Interrupted". Both end only the
    turn, and leave a history that the API accepts. The exit status is 1 if the last turn failed.
hints:
  - >-
    For each failure, what would cure it: time, a different history, or nothing?
  - >-
    Have `send` raise an error that carries its kind, and set `max_retries` to 0. Put
    the waiting in a loop around `send`, and the mending of the history in a second layer
    around `call_model`.
  - >-
    The summary should use the inner layer only, or an overflow could ask for summaries
    without end. Keep the answer so far and the count of cuts on the agent. After an interrupted
    turn, s09's `unanswered` gives the missing results.
fails: test_ten_tries_in_all_with_none_by_the_sdk
why: |
  `classify` sorts failures by their cure, and each cure has its own layer: `with_retry` waits,
  and `recovering` mends the history once. Both are inside `call_model`, before any tool runs, so
  a retry cannot repeat one.

title: Survive a failing API
task: |
  Start from s12's `code.py`, and give every model call one policy for failure. The tests require
  that:

  - A 408, a 409, a 429, any 5xx, a dropped connection, a reply that breaks off and the stop reason
    `schema_enforcement_failed` are retried with the same request, ten tries in all, none of them
    by the SDK. No tool runs twice, and no call of a discarded reply runs. Any other 400 to 404 is
    not retried, even if its text says "429" or "overloaded". A one-task run that fails exits 1.
  - The header `x-should-retry`, `true` or `false`, overrules the status, but does not prevent a
    summary. A 429 whose `error_code` holds `spend_limit` is not retried. The server's message is
    shown on stderr.
  - Each wait is announced once on stderr, with one decimal, in the form "in 0.5 s". The first is
    `AGENT_RETRY_SECONDS`, and each is about twice the last. The cap and the jitter are left to you.
    A longer `retry-after` (seconds, perhaps 0.3) or `retry-after-ms` wins, with no jitter added.
  - Three 529s in a row, with no other failure between them, switch this request and all later ones
    to `FALLBACK_MODEL_ID`, which is named on stderr. Subagents, teammates and summaries retry as
    the lead does.
  - A 413, the stop reason `model_context_window_exceeded`, and a 400 of any type with "prompt is
    too long", "exceeds the available context size" or "maximum context length", in any letter
    case, lead to one summary and one more try. A second overflow is an error that says "too long",
    with no second summary.
  - The window in "N tokens > WINDOW maximum" is remembered, so that from then on compaction comes
    in time and summary requests fit. A summary request that is refused as too long is sent again
    at half the size. A newest result that overflows by itself is cut down after one refusal, and a
    prompt that can never fit does not spoil the next one.
  - After a 400 that says "Invalid `signature`", the request is sent again with no thinking
    blocks.
  - Text that ends in `max_tokens` or `pause_turn` is continued three times at most, and the
    pieces are joined with nothing between them. After that it is returned, with "incomplete" on
    stderr. Four cut replies in a row that hold calls are an error. A piece from a turn that failed
    is not joined to the next turn's answer.
  - A `refusal` ("refused" on stderr) or an unknown stop reason (named there) runs nothing, is not
    retried, and fails the turn.
  - In a conversation, a failure prints "Error" and Ctrl-C prints "Interrupted". Both end only the
    turn, and leave a history that the API accepts. The exit status is 1 if the last turn failed.
    Ctrl-C kills a running command, gives it and the reply's later calls error results, and
    abandons a request that is under way.
hints:
  - >-
    For each failure, what would cure it: time, a different history, or nothing?
  - >-
    Have `send` raise an error that carries its kind, and set `max_retries` to 0. Put
    the waiting in a loop around `send`, and the repair of the history in a second layer,
    in `call_model`.
  - >-
    The summary should use the inner layer only, or an overflow could ask for summaries
    without end. Keep the answer so far and the count of cuts in `agent.turn`. After an interrupted
    turn, s09's `unanswered` gives the missing results.
fails: test_ten_tries_in_all_with_none_by_the_sdk
why: |
  `classify` sorts failures by their cure, and each cure has its own layer: `with_retry` waits,
  and `_repair_history` tries each repair once. Both are inside `call_model`, before any tool runs,
  so a retry cannot repeat one.

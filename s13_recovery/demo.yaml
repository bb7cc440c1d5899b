task: Summarise the release notes.
env: {AGENT_RETRY_SECONDS: "0.1", FALLBACK_MODEL_ID: claude-sonnet-5-5}
files:
  NOTES.md: "1.2 adds search and fixes the export of empty tables.\n"
turns:
  - fail: {status: 429, headers: {retry-after: "1"}}
    note: The server says when to come back, and the agent waits that long.
  - calls: [{glob: {pattern: "*.md"}}]
  - drop: true
  - expect: NOTES.md
    note: The same request again. The glob was not run a second time.
    calls: [{read_file: {path: NOTES.md}}]
  - fail: {status: 529}
    repeat: 3
  - fail: {status: 400, message: "prompt is too long: 201000 tokens > 200000 maximum"}
    note: Waiting cannot cure a prompt that is too long, so the history is compacted.
  - expect_history: [<summary>, adds search]
    say: "Release 1.2 adds search, and fixes the exp"
    stop_reason: max_tokens
  - expect: cut off
    note: The agent asked for the rest, and joins the two pieces.
    say: ort of empty tables.
summary:
  - say: Found NOTES.md. It remains to read and summarise it.

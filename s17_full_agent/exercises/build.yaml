title: Make it fit for daily work
task: |
  Start from s16. This step is several small projects, so take one group at a time. The pages
  "Daily use" and "Claude Code's files" give the formats, and the tests give the exact words. They
  require:

  - **Streaming.** Every request streams. A stream that breaks is retried, and its partial reply
    is neither stored nor run.
  - **Headless runs.** `-p` adds stdin to the task, as plain text. `--output-format json` prints
    one result object, also after a failure, and `stream-json` prints one event a line. `--model`,
    `--max-turns`, `--allowedTools`, `--disallowedTools` and `--append-system-prompt` work as in
    Claude Code.
  - **Cost.** One meter counts every agent's tokens, cached ones at their own prices.
    `--max-budget-usd` stops them all. An unknown price is null, not zero, and cannot be budgeted.
  - **Commands.** `/help`, `/context`, `/cost`, `/tasks`, `/mcp` and `/exit` cost no request.
    `/mode` and `/model` do not rewrite the history. `/clear`, `/resume` and `/compact` work,
    `!command` runs in the shell, and `@file` attaches a file that the rules let the agent read.
  - **Claude Code's files.** Hooks in the settings get its names and follow its exit statuses and
    JSON decisions. Helpers come from `.claude/agents/`, and commands from `.claude/commands/` and
    from skills, also under `~/.claude/`. What is not supported is named once.
  - **The terminal.** It shows Markdown, diffs and a spinner, and hostile text stays text. The
    prompt has history and completion. Keys typed before a question do not answer it, and a
    folder's hooks, servers and allow rules wait for the user's trust.
  - **The rest.** `read_file` shows an image, and plainly read-only commands need no question. The
    first request is at most 12,000 characters.
hints:
  - >-
    Which of these need a change to `agent_loop`? For each of the others, which function
    that the loop already calls is the place?
  - >-
    Begin with streaming, inside `send`: build from the events the same reply that a plain
    request gave, and s13's retries still work. Add the meter there, then the flags, then
    the commands. Leave the terminal for last.
  - >-
    The budget belongs in `check_limits`, and `stream-json` in `Agent.add`. Commands are
    a table like `TOOL_HANDLERS`, looked up before a line reaches `take_turn`. Claude
    Code's hooks need a translation of names on each side of s04's `run_hook`.
fails: test_a_mention_attaches_a_file_that_may_be_read
why: |
  This is the largest step, and `agent_loop` is the same as in s16. Each feature plugs in where an
  earlier lesson left one place for it: one function sends, one adds to the history, one checks
  the limits, and one gate runs every tool.

title: Make it fit for daily work
task: |
  Start from s16's `code.py`. This step is several small projects, so take one group at a time, in
  the order of the lesson's four chapters. The tests require all that follows.

  **Streaming**

  - Every request streams. A stream can bring an `overloaded_error` event, close with no stop
    reason, be cut short or be empty. Each is retried, and its partial reply is not stored, run or
    written to a piped stdout.
  - A gateway's stream is used even with null or missing `content` or `usage`, a null count, a null
    `text` or `input` at a block's start, no `message_stop`, comments, unknown events or `[DONE]`.
    Data that is no JSON object, a null block or ending, and a call with no id or with a list for its
    input give an `Error`. Nothing is stored or run, and the conversation goes on.
  - A stream that only pings for `AGENT_STALL_SECONDS` is retried, with that number on stderr. A value
    that is not a number is named, with status 1.
  - The body of the first request is at most 12,000 characters of JSON.

  **Cost**

  - One meter counts every agent's tokens. For a million tokens, `claude-sonnet-5-6` costs $2 in and
    $10 out, and `claude-opus-5-6` $4 and $20. A cache write costs 1.25 times the price in, and a
    read 0.05 times. Dollars are shown with four decimals, as in `$0.0123`.
  - `--max-budget-usd` is checked before each round of the lead, a subagent or a teammate, and ends
    the run with status 1. For a model with no price, the cost is `null`, and a run with a budget
    exits 1 before any request.

  **The terminal** (stdin and stdout are both one)

  - Before each `>` prompt comes a status line, such as
    `claude-sonnet-5-6 | acceptEdits | context 2% | $0.0123`. Use `prompt_toolkit`: a pasted text of
    several lines is one prompt, `/hel` offers `/help` and `@src/un` offers `@src/unique.py`, Tab
    takes the offer, and Ctrl-R finds the prompts of earlier processes.
  - Ctrl-C clears the line. Twice in a row, it exits with 130.
  - A spinner of Braille dots turns while the model thinks. The lead's words are shown, those before
    a call too, as Markdown: `**strong**` is bold (`ESC[1m`). `[/bold]`, `<script>` and `<div>` stay
    as text, in a checklist too, and the model's escape sequences never reach the terminal.
  - An edit that needs no question shows its diff, with `-` lines red (`ESC[31m`) and `+` lines
    green (`ESC[32m`). With `NO_COLOR`, nothing has a colour.
  - Keys that were typed before an `Allow` question do not answer it. An "always" for edits ends at
    `/clear`.

  **Commands**, which print on stdout and also work from a pipe

  - These make no request. `/help` mentions `/compact` and `Alt-Enter`, `/context` says
    `system prompt`, `/cost` shows the dollars, `/tasks` shows task ids, `/mcp` says `MCP` when
    there are no servers, and `/exit` leaves with 0. An unknown `/name` is named on stderr, and the
    conversation goes on. `/usr/bin/env fails` is a prompt.
  - `/mode plan` changes the mode, and appends text that names it. A bad mode does not end the
    conversation. `/model haiku` switches to `claude-haiku-5-5`. Neither rewrites the history.
  - `/clear` starts an empty history, with no checklist. `/resume` lists each saved conversation as
    its id, two spaces and its first prompt. `/resume ID` goes on with one, and a bad id changes
    nothing. `/compact` summarises now, and any words after it go into that summary's request, even
    a repeated one. A backslash at the end of a line does not join it to the next.
  - `--continue` brings back the latest `/mode`, even past a summary, but never `bypassPermissions`.
    `--permission-mode` wins, and is then the one that is kept. If the mode is not the one that the
    model was told, new text names it. `dontAsk` is a mode, in `defaultMode` too.
  - `!command` runs with no question. Its output is printed, and goes with the next prompt.
  - `@path` in a prompt or a task attaches that file, even with a comma after it. A path that does
    not exist, or that the rules would ask about, such as `.env`, attaches nothing, and nor does
    one outside the workspace. A folder, an image, `@a.py#L1-3` and `@a.py#L5` are each attached (only
    those lines) or named in a `Warning`. `ada@example.com` and `@dataclass` get no warning.

  **Claude Code's hooks**, from the two settings files and `~/.claude/settings.json`

  - The form is
    `{"hooks": {EVENT: [{"matcher": ..., "hooks": [{"type": "command", "command": ..., "timeout": SECONDS}]}]}}`.
    Only `command` is required in a hook, a group may have other keys, and a blank settings file is
    fine. An event's hooks run side by side, and `.hooks.json` still works.
  - A hook gets `CLAUDE_PROJECT_DIR` and no `HOOK_` variable. Its JSON has `hook_event_name` and a
    `transcript_path` that exists. In it and in matchers, tools are `Bash`, `Write`, `Edit` and so
    on. An edit's input is exactly an absolute `file_path`, `old_string` and `new_string`. `Bash`
    has its `timeout` in milliseconds, and its output in `tool_response.stdout`.
  - Exit 2 blocks, with stderr as the reason. So does the JSON
    `{"decision": "block", "reason": ...}`. Exit 1, a missing program, a timeout and broken JSON
    block nothing. After exit 1, a refusal in JSON still counts, and an approval does not.
  - A hook's `if` is a permission rule. Before or after a call, the hook runs only if that covers the
    call or any part of its command, even inside `$(...)`. With `args`, `command` is a program that
    gets them unchanged. Hooks that differ only in `if` or `args` are distinct. One with an unknown
    field, which is named on stderr, can block but not approve.
  - In `hookSpecificOutput`, `permissionDecision` is `deny` (with `permissionDecisionReason`), `ask`
    or `allow`, strongest first. `deny` holds in every mode, and `ask` beats an allow rule. `allow`
    saves a question, but not against an ask rule, a deny rule or plan mode. `updatedInput`, in
    Claude Code's names, is what the rules judge and what runs.
  - `additionalContext`, also in there, and the plain stdout of `SessionStart` reach the model. A
    task that `UserPromptSubmit` blocks exits 1 with no request.
  - `Stop` and `SubagentStop` send the agent back to work, and then get `"stop_hook_active": true`.
    Their `additionalContext` does so too, with or without a block, and is in the next request.
    `{"continue": false}` ends this turn only, before another request, and shows `stopReason` on
    stderr. A one-task run then exits 1.
  - A failed call fires `PostToolUseFailure`, with `error`. `/compact` fires `PreCompact` with
    `trigger` `manual` and its words as `custom_instructions`. Any summary then fires `SessionStart`
    with `source` `compact`, whose output is in the very next request. `SessionEnd` comes last.
  - Ctrl-C ends a running hook, its call does not run, and the conversation goes on.

  **Claude Code's other files**, in `.claude/` and in `~/.claude/`

  - `agents/*.md` define subagents, and the project's wins. The lead's system prompt lists
    `NAME: DESCRIPTION`. `task` gains `agent`: empty is the plain subagent, and an unknown name is
    an error. The body joins its system prompt, and `tools`, `disallowedTools` (as in
    `Read, Grep, Glob`) and `model` are obeyed. The rule `Agent(NAME)` covers that one only, and
    `Agent(general-purpose)` covers the plain one, which also goes by that name.
  - Those lists may be YAML lists or have comments, even beside a description with a colon in it. A ban
    reads as a rule does: `Edit` takes `write_file` too, and case does not matter. A file with no
    description works, or is named on stderr.
  - `/NAME`, typed or as the task, sends the body of `commands/NAME.md`, which may have front
    matter, a byte order mark and CRLF. `$ARGUMENTS` is the rest of the line. `$0` and
    `$ARGUMENTS[0]` are its first word, where double quotes group words. Fill them in one pass, and
    leave a number that has no word. If nothing was filled, append a blank line and `ARGUMENTS: `
    with the text.
  - `commands/ops/db/reset.md` is `/ops:db:reset`, in `/help` too, and `/reset` if that name is free.
  - A skill also answers to its folder's name, unless another skill has that name. For `load_skill`,
    that is no way round `disable-model-invocation` or a rule `Skill(NAME)`.
  - A skill is a command too, even with `disable-model-invocation`. It wins over a command file, and
    the user's wins over the project's.
  - The user's allow rules count. So do `~/.claude/CLAUDE.md` with imports such as `@~/more.md`,
    `CLAUDE.local.md`, and a `CLAUDE.md` in a parent folder.
  - `disableAllHooks` and `disabledMcpjsonServers` are obeyed, from any trusted settings file.
  - What is not supported is named on stderr exactly once, even after `/clear`: a key such as
    `statusLine`, an event such as `Notification`, a hook type such as `prompt`, a subagent's field
    such as `isolation`, and `.claude/rules`. An empty command gives `Stop hooks with no command`.

  **Trust**

  - On a terminal, list the commands of the folder's hooks, from both files, and ask a question with
    the words `trust this folder`. Without a `y`, its hooks, MCP servers, allow rules and
    `defaultMode` are not used.
  - A yes is kept in a folder named `trusted` somewhere under the home folder. A changed hook, or a
    copy of the folder, asks again. Off a terminal, the folder is trusted.
  - `--untrusted` acts as a no. The folder's deny rules and the user's own rules and hooks still hold,
    whatever its `disableAllHooks` says. Its schedules stay as they are and do not run, its mail is not
    delivered, and a link at `.agent/outputs` is neither read nor written through.

  **Headless runs**

  - `-p` sends the task, a blank line and then stdin, in which `/`, `!` and `@` mean nothing. Either
    part is enough alone, and with neither it exits 1.
  - `--output-format json` prints only one object: `type` (`result`), `subtype` (`success`),
    `is_error`, `result`, a `session_id` for `--resume`, `num_turns` (the lead's rounds),
    `stop_reason`, `duration_ms`, `duration_api_ms`, `total_cost_usd`, `usage` (just the API's four
    token counts, summed) and `permission_denials` (each just `tool_name`, `tool_use_id` and
    `tool_input`, in Claude Code's names).
  - After a failure, even a missing key, it has `errors` in place of `result`, and the status is 1.
    The subtype is `error_max_turns`, `error_max_budget_usd` or `error_during_execution`.
  - `stream-json` prints a line each, with a `type` and the `session_id`: `system` with subtype
    `init`, the lead's `assistant` replies and `user` tool results, each under `message`, and the
    `result`.
  - `--max-turns N` allows N requests. A limit of `0` or `nan` exits 2. `--model` also takes
    `sonnet`, `opus`, `haiku` and, like `/model`, `fable` (`claude-fable-5-2`).
    `--append-system-prompt` and `--dangerously-skip-permissions` do what they say,
    and `--verbose` is accepted.
  - `--allowedTools` and `--disallowedTools` take several rules, also in one argument, split at
    commas and spaces outside parentheses, which may nest. A last argument that does not look like
    rules is the task: `Read the file` is a task, and `WebSearch` is a rule. `--allowed-tools` and
    `--disallowed-tools` are the same flags.

  **The rest**

  - The first prompt is followed by a text block of its own, from `<environment>` to `</environment>`,
    with the date (as in `2027-07-01`), the system's name and any git branch. It is appended again
    only when it changes or a later process goes on, and is never in the system prompt.
  - `read_file` on an image, such as `shot.PNG`, gives a text block and then an image block, scaled to
    at most 2,000 pixels on a side. The file stays as it is. A damaged image is never sent, and a
    binary file that is no image is an error. After a 400, images become notes and the turn goes on.
  - A command that only reads inside the workspace needs no question, even in plan mode: `ls`, `pwd`,
    `cat`, `head`, `tail`, `wc`, `sort`, `grep`, `find`, and git's `status`, `log`, `diff` and `show`,
    also with pipes, globs, `cd pkg &&`, `2>&1` and `2>/dev/null`. Beside another command, such a part
    needs no rule, and "always" saves none for it. A deny or an ask rule beats all this.
  - No form that writes or runs something is free, such as `ls > x`, `find -delete`, `sort -ro x`,
    `sed -i`, `git diff --output=x`, `git -c a=b status`, `git branch new` or `./cat`, or a glob that
    matches a file named like an option.
  - Nor is one that could read outside, as through `..`, `~`, `$HOME`, braces, `<`, a link, `grep -R`,
    `grep -f` or `git -C`. Nor is one that would show `.env` or a file under a deny or ask rule, whether
    by name, by glob, through `grep -r` or through git.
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
    Code's hooks need a translation of names on each side of s04's `run_hook`, and a
    hook's decision belongs on the `ToolCall`. Judge a command that only reads from the
    parts that `read_command` gives.
fails: test_a_mention_attaches_a_file_that_may_be_read
why: |
  This is the largest step, and `agent_loop` is the same as in s16. Each feature plugs in where an
  earlier lesson left one place for it: one function sends, one adds to the history, one checks
  the limits, and one gate runs every tool.

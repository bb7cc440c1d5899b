title: Borrow tools from other programs
task: |
  Start from s15, and connect to the servers under `mcpServers` in `.mcp.json`, with the `mcp`
  package. The tests require that:

  - A server is a `command` with `args` and `env`, or has `"type": "http"`, a `url` and `headers`.
    One that is `disabled` is not started.
  - `${VAR}` and `${VAR:-default}` are filled in, but never with the API key. An unset variable
    stays as it is, and is named in a warning.
  - Every tool on every page of a server's list is offered as `mcp__SERVER__TOOL`. Names are valid
    for the API, at most 64 characters and distinct, and each leads back to its tool. Schemas lose
    their `x-` keywords, and what the API refuses at the top level.
  - Servers start side by side. The tools are sorted by server and by their original names,
    whatever the order in the file.
  - A server's error, a call that outlasts `AGENT_BASH_TIMEOUT` and a server that dies are error
    results. A real image becomes an image block after the text, and sets off no compaction. Long
    text is bounded.
  - A server that is missing, exits, is of an unknown type or does not answer in 15 seconds is
    named in a warning, with its last line of stderr. The rest work, and their stderr stays off
    the screen.
  - An MCP call asks by default. A rule can name `mcp__SERVER`, `mcp__SERVER__*` or one tool, also
    by its original name. A deny with a pattern covers every call of the tool. Hooks and subagents
    see MCP tools too.
  - A file that is not JSON stops the agent, and is named. One with other keys and no `mcpServers`
    gets a warning with that word.
  - No server outlives the agent, even after SIGTERM.
hints:
  - >-
    s02 keeps three tables for each tool. If a server's tools were in all three, what
    would `run_tool` have to know about MCP?
  - >-
    The package is async. Run it behind `anyio.from_thread.start_blocking_portal`, with
    one coroutine for each server that connects, lists the tools and then waits until
    it is cancelled. Get `units_server.py` to answer before you try the rest.
  - >-
    Make each handler `partial(server.call, original_name)`, so that no name is ever taken
    apart. Add a hash to a cleaned name that is too long or taken. In `estimate`, count
    an image as a fixed size.
fails: test_our_server_answers_and_its_error_flag_is_kept
why: |
  A server's tools join the same tables as ours, so hooks, rules, subagents and compaction apply
  with almost no change. The rest of the section keeps a stranger's program from spoiling a
  request: its names, schemas, images and failures are all made safe on the way in.

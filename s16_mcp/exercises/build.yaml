title: Borrow tools from other programs
task: |
  Start from s15's `code.py`, and connect to the servers under `mcpServers` in `.mcp.json`, with the
  `mcp` package. The tests require that:

  - A server is a `command` with `args` and `env`, or has `"type": "http"`, a `url` and `headers`.
    One that is `disabled` is not started. A number in `env` is no error.
  - `${VAR}` and `${VAR:-default}` are filled in, in `args`, `env`, `url` and `headers`. An unset
    variable stays as it is, and is named in a warning. No server gets the API key, by name or by
    inheriting it.
  - Every tool on every page of a server's list is offered as `mcp__SERVER__TOOL`, with its
    description and schema. A character that the API refuses in a name becomes `_`. A name that is
    taken gets a suffix, one that is too long becomes exactly 64 characters, and each is distinct
    and leads back to its tool. Inputs pass unchanged, even one called `agent`.
  - Schemas lose their `x-` keywords at any depth, but not a property with such a name. They also
    lose `anyOf`, `oneOf` and `allOf` at the top level.
  - Servers start side by side. The tools are sorted by server and by their original names,
    whatever the order in the file, and of two that clash the first keeps the plain name.
  - A result is the server's text, with nothing added, and at most 50,000 characters. `isError`
    (with its text), a JSON-RPC error, a call that outlasts `AGENT_BASH_TIMEOUT` and a call during
    which the server dies are error results.
  - An image becomes an image block after one text block, with its type read from its bytes, and
    sets off no compaction. If the bytes are no image, the result is a plain string.
  - A server's stderr stays off the screen, and a line of stdout that is not JSON causes no traceback.
  - An MCP call asks by default. A rule can name `mcp__SERVER` (all of its name), `mcp__SERVER__*`
    or one tool, also by its original name, such as `mcp__odd__a.b`. A deny with a pattern covers
    every call of the tool. Hooks and subagents see MCP tools too.
  - A file that is not JSON is named on stderr, and the agent exits 1. One with other keys and no
    `mcpServers` gets a warning with that word.

  `code.py` also leaves out a server that does not start in 30 seconds or a tool whose schema the API
  would refuse, scales large images, puts a note in place of a refused one, and ends its servers on
  SIGTERM. Its tests for those are slow, so this check leaves them out.
hints:
  - >-
    Every tool is in `TOOLS`, `TOOL_HANDLERS` and `TOOL_INPUTS`. If a server's tools were in all three, what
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

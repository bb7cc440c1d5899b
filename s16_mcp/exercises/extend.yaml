title: Keep only the tools that you need
task: |
  Every tool's schema goes out with every request, though you may want only two of a server's
  thirty. Let an entry in `.mcp.json` choose, with a key of our own: `"tools": ["git_log",
  "git_diff*"]`. The tests require that:

  - With `tools`, only those of the server's tools whose original names match an item are offered.
    `*` matches any text.
  - A call to a tool that was left out is an error, and never reaches the server.
  - An item that matches nothing is named in a warning, with its server.
  - An empty list keeps none. With no `tools`, all are kept, as before.
hints:
  - >-
    Where does a server's list become the list that the model is sent? And what does `validate`
    do with a name that is not in it?
  - >-
    Give `McpServer` the field, with a default that keeps everything. Filter in `assemble_tool_pool`,
    before a tool is registered.
  - >-
    `fnmatchcase(name, pattern)` does the matching, and the default `["*"]` saves a special
    case. Use `warn_once` for a pattern that matches no name.
solution:
  - old: |2
          headers: dict[str, str] = {}
    new: |2
          headers: dict[str, str] = {}
          tools: list[str] = ["*"]  # patterns for the ones to keep
  - old: def assemble_tool_pool(
    new: |-
      def chosen_tools(server: Connection) -> dict[str, Any]:
          """The tools that a server's entry keeps, by the names in the server's manual."""
          offered = {each.name: each for each in server.tools.result()}
          chosen: dict[str, Any] = {}
          for pattern in server.config.tools:
              matches = {name: offered[name] for name in offered if fnmatchcase(name, pattern)}
              if not matches and pattern != "*":
                  warn_once(f"MCP server {server.name} has no tool that matches {pattern!r}.")
              chosen |= matches
          return chosen


      def assemble_tool_pool(
  - old: 'sorted({each.name: each for each in server.tools.result()}.items())'
    new: sorted(chosen_tools(server).items())
why: |
  A tool that is never registered costs no tokens and cannot be called, since `validate` knows
  only what was offered. A deny rule would stop the call, but its schema would still be sent. The
  warning matters because a mistyped name would otherwise hide a tool without a word.

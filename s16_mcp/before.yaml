task: Use the units server to convert 26.2 miles to kilometres.
args: [--permission-mode, bypassPermissions]
copy: {units_server.py: ../s16_mcp/units_server.py}
files:
  .mcp.json: '{"mcpServers": {"units": {"command": "python", "args": ["units_server.py"]}}}'
turns:
  - expect_nowhere: Convert a length
    calls: [{bash: {command: python units_server.py convert 26.2 mi km}}]
    note: The model was told nothing of the server's tools, so it guesses at a command line.
  - expect: (no output)
    calls: [{mcp__units__convert: {value: 26.2, source: mi, target: km}}]
    note: The server waited for a client on stdin, found none, and ended.
  - expect_error: true
    expect_nowhere: "42.1648"
    say: I could not use the server. From memory, it is about 42 km.
    note: Even the right name and inputs lead nowhere.
failure: >-
  The tool is installed and the project lists it, but the agent cannot ask what it offers or call
  it. After two wasted rounds you get a guess.

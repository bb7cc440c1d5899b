"""s16, extended: an entry in .mcp.json chooses among its server's tools."""

import sys

from oneloop.api import call

SERVER = """
from pathlib import Path
from mcp.server import MCPServer

app = MCPServer("notes")
for name in ("read.one", "read.all", "search", "erase"):
    app.tool(name=name)(lambda: Path("called").touch())
app.run()
"""


def configure(agent, **choices):
    entry = {"command": sys.executable, "args": [str(agent.write("server.py", SERVER))]}
    agent.write(".mcp.json", {"mcpServers": {name: entry | choices[name] for name in choices}})


def offered(run, server):
    start = f"mcp__{server}__"
    return [name.removeprefix(start) for name in run.requests[0].tools if name.startswith(start)]


def test_only_the_chosen_tools_are_offered_or_run(agent, workspace):
    configure(agent, notes={"tools": ["search", "read.*", "read.one", "serch"]})
    run = agent.run(call("mcp__notes__erase"))
    assert offered(run, "notes") == ["read_all", "read_one", "search"]
    assert run.errors == [True] and not (workspace / "called").exists()
    assert any("serch" in line and "notes" in line for line in run.stderr.splitlines())


def test_an_empty_list_keeps_none_and_no_list_keeps_all(agent):
    configure(agent, none={"tools": []}, every={})
    run = agent.run()
    assert offered(run, "none") == [] and len(offered(run, "every")) == 4

"""A small MCP server. It speaks the protocol on stdin and stdout: see README.md for .mcp.json."""

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

METRES = {"m": 1.0, "km": 1000.0, "ft": 0.3048, "mi": 1609.344}
app = MCPServer("units")


@app.tool()
def convert(value: float, source: str, target: str) -> str:
    """Convert a length from one unit to another."""
    if unknown := {source, target} - set(METRES):
        raise ToolError(f"Unknown unit {min(unknown)!r}. Choose from: {', '.join(METRES)}.")
    return f"{value * METRES[source] / METRES[target]:g} {target}"


if __name__ == "__main__":
    app.run()

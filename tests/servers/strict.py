"""An MCP server that insists on the handshake, and sends a notification before each answer."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}


def write(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def error(code, text):
    return {"error": {"code": code, "message": text}}


def answer(method, params, ready):
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "strict", "version": "1"}}
        return {"result": {"protocolVersion": "2025-11-25", **about}}
    if method not in ("tools/list", "tools/call"):
        return error(-32601, "Unknown method")
    if not ready:
        return error(-32600, "Send initialize, and then notifications/initialized, first")
    write(method="notifications/message", params={"level": "info", "data": "Working."})
    if method == "tools/list":
        tool = {"name": "shout", "description": "Shout.", "inputSchema": SCHEMA}
        return {"result": {"tools": [tool]}}
    text = params["arguments"]["text"]
    if text == "die":
        sys.exit(1)
    if text == "refuse":
        return error(-32602, "Refused")
    if text == "nothing":
        return {"result": {"content": []}}
    content = [{"type": "text", "text": text.upper()}] if text else []
    return {"result": {"content": content, "structuredContent": {"letters": len(text)}}}


seen = set()
for request in map(json.loads, sys.stdin):
    seen.add(request["method"])
    if "id" in request:
        ready = {"initialize", "notifications/initialized"} <= seen
        write(id=request["id"], **answer(request["method"], request.get("params"), ready))

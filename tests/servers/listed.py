"""An MCP server whose tools are those of the JSON in its argument.

That maps each cursor, starting with "", to a page of tools. A call with `files` is answered with
those files as images, and any other call with its own arguments.
"""

import base64
import json
import sys
from pathlib import Path

PAGES = json.loads(sys.argv[1])


def image(path):
    data = base64.b64encode(Path(path).read_bytes()).decode()
    return {"type": "image", "mimeType": "image/png", "data": data}


def answer(method, params):
    if method == "initialize":
        about = {"name": "listed", "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        return PAGES[params.get("cursor") or ""]
    if method == "tools/call":
        arguments = params.get("arguments") or {}
        images = [image(path) for path in arguments.get("files", [])]
        return {"content": [{"type": "text", "text": json.dumps(arguments)}, *images]}
    return None


for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = answer(request["method"], request.get("params") or {})
        body = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)

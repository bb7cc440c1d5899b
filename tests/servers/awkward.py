"""An MCP server written by hand on the older protocol, which does what real ones do wrong."""

import base64
import io
import json
import os
import sys
import time
from pathlib import Path

NAMES = ["a.b", "a_b", "a/b", "long" * 30 + "1", "long" * 30 + "2"]
NAMES += ["picture", "fake_picture", "flood", "die", "hang", "environment"]
SCHEMA = {"x-vendor": 1, "anyOf": [{}], "type": "object", "properties": {"x-id": {"x-note": 1}}}


def png():
    """A real picture of 600 KB."""
    from PIL import Image  # only now, so that the server starts quickly

    file = io.BytesIO()
    Image.new("RGB", (500, 400)).save(file, "PNG", compress_level=0)
    return base64.b64encode(file.getvalue()).decode()


def content(name, arguments):
    if name == "die":
        sys.exit(1)
    if "picture" in name:
        data = "AAAAAAAA" if "fake" in name else png()
        return {"type": "image", "mimeType": "image/jpeg", "data": data}
    texts = {"flood": "x" * 1_000_000, "environment": json.dumps([sys.argv, dict(os.environ)])}
    return {"type": "text", "text": texts.get(name, f"{name} got {json.dumps(arguments)}")}


def answer(method, params):
    if method == "initialize":
        about = {"name": "awkward", "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        at = int(params.get("cursor") or 0)
        tools = [{"name": name, "inputSchema": SCHEMA} for name in NAMES[at : at + 4]]
        return {"tools": tools} | ({"nextCursor": str(at + 4)} if NAMES[at + 4 :] else {})
    if method == "tools/call":
        return {"content": [content(params["name"], params.get("arguments"))]}
    return None


if "--meet" in sys.argv:  # answers only once a second server has started too
    Path(f"up-{os.getpid()}").touch()
    while len(list(Path().glob("up-*"))) < 2:
        time.sleep(0.01)
print("NOISE " * 20_000, file=sys.stderr)
print("a banner that is not JSON", flush=True)
for request in map(json.loads, sys.stdin):
    params = request.get("params") or {}
    if "id" in request and params.get("name") != "hang":
        result = answer(request["method"], params)
        body = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)

"""Transcripts made line by line, for what a real run would take too long to produce."""

import json

HOSTILE = '<!--<script></script><img src=x onerror="window.ran=1"><script>window.ran=1</script>$x'


def history(*messages):
    tools = [{"name": "bash", "description": "Run it.", "input_schema": {"type": "object"}}]
    fields = {"system": "Be brief.", "tools": tools, "messages": messages}
    return {"version": 1, "type": "history", **fields}


def said(role, *content):
    blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
    return {"version": 1, "type": "message", "messages": [{"role": role, "content": blocks}]}


def use(name):
    return {"type": "tool_use", "id": name, "name": "bash", "input": {"command": f"echo {name}"}}


def rounds(count, failing=()):
    """A prompt, this many calls with their results, and an answer."""
    lines = [history(), said("user", "Count.")]
    for number in range(1, count + 1):
        result = {"type": "tool_result", "tool_use_id": f"n{number}", "content": f"got {number}"}
        lines.append(said("assistant", use(f"n{number}")))
        lines.append(said("user", result | {"is_error": number in failing}))
    return [*lines, said("assistant", "Counted.")]


def save(folder, name, lines):
    """Bytes among the lines are written as they are."""
    path = folder / ".agent" / "sessions" / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    encoded = (each if isinstance(each, bytes) else json.dumps(each).encode() for each in lines)
    path.write_bytes(b"\n".join(encoded) + b"\n")
    return path

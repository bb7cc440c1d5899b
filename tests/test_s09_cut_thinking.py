"""s09: a saved conversation in which a reply ends in thinking."""

import json

from oneloop.api import say


def test_a_conversation_saved_with_thinking_last_can_be_continued(agent, workspace):
    agent.run(say("LOST WORDS"), task="FIRST TASK")
    (path,) = (workspace / ".agent" / "sessions").glob("*.jsonl")
    records = [json.loads(line) for line in path.read_text().splitlines()]
    messages = [message for record in records for message in record.get("messages", [])]
    (reply,) = [message for message in messages if message["role"] == "assistant"]
    del reply["content"][1:]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))

    run = agent.run("Still here.", args=["--continue"])
    assert "FIRST TASK" in run.requests[0].text and "Still here." in run.stdout

"""Whose conversation a request belongs to: the lead, a subagent, a teammate or a summary."""

import re

from oneloop.api import Request, Turn
from oneloop.api.prompt import blocks_of, text_of

TEAMMATE = re.compile(r"You are (\S+), on a team")


class Lanes:
    def __init__(self) -> None:
        self._started: list[tuple[str, str]] = []  # a lane, and the prompt that started it
        self._lead_system: str | None = None

    def name(self, request: Request) -> str:
        if self._lead_system is None:
            self._lead_system = request.system
            if request.tools or len(request.messages) == 1:
                return "lead"
        if not request.tools or request.body.get("tool_choice") == {"type": "none"}:
            return "summary"
        blocks = [block for each in request.messages for block in blocks_of(each["content"])]
        if any(block["type"] == "tool_use" for block in blocks):
            return request.conversation  # the API remembers which lane made each call
        teammate = TEAMMATE.search(request.system)
        if teammate:
            return teammate[1]
        if request.system == self._lead_system and "task" in request.tools:
            return "lead"
        # A learner's own agent may word its system prompts in any way.
        opening = text_of(request.messages[0]["content"])
        return next((lane for lane, prompt in reversed(self._started) if prompt in opening), "lead")

    def note(self, reply: Turn) -> None:
        """Remember the conversations that this reply starts."""
        for block in reply.blocks:
            inputs = block.get("input", {})
            prompt = str(inputs.get("prompt", "")).strip()
            if block.get("name") == "task":
                self._started.append(("subagent", prompt))
            elif block.get("name") == "spawn_teammate":
                self._started.append((str(inputs.get("name")), prompt))

"""Whose conversation a request belongs to: the lead, a subagent, a teammate or a summary."""

import re

from oneloop.api import Request, Turn
from oneloop.api.prompt import blocks_of, text_of

TEAMMATE = re.compile(r"You are (\S+), on a team")


class Lanes:
    def __init__(self) -> None:
        self._started: list[tuple[str, str]] = []  # a lane, and the prompt that started it
        self._lead: Request | None = None  # its first request that had tools

    def name(self, request: Request) -> str:
        if not request.tools or request.body.get("tool_choice") == {"type": "none"}:
            # An agent that is still being written may have no tools at all.
            summarises = self._lead or "summar" in (request.system + request.new_text).lower()
            return "summary" if summarises else "lead"
        self._lead = self._lead or request
        blocks = [block for each in request.messages for block in blocks_of(each["content"])]
        if any(block["type"] == "tool_use" for block in blocks):
            return request.conversation  # the API remembers which lane made each call
        teammate = TEAMMATE.search(request.system)
        if teammate:
            return teammate[1]
        # A learner's own agent may word its system prompts in any way, or reuse the lead's.
        opening = text_of(blocks[:1]).strip()
        unlike_lead = (request.system, request.tools) != (self._lead.system, self._lead.tools)
        for lane, prompt in reversed(self._started):
            if prompt == opening or (unlike_lead and prompt in opening):
                return lane
        return "lead"

    def note(self, reply: Turn) -> None:
        """Remember the conversations that this reply starts."""
        for block in reply.blocks:
            inputs = block.get("input", {})
            prompt = str(inputs.get("prompt", "")).strip()
            if block.get("name") == "task":
                self._started.append(("subagent", prompt))
            elif block.get("name") == "spawn_teammate":
                self._started.append((str(inputs.get("name")), prompt))

"""Noticing the files that each agent reads, and bringing it the instructions that cover them."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from oneloop.agent.base.messages import message, text_of
from oneloop.agent.base.text import clip
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.extensions.instructions.sources import instructions_for, room_left
from oneloop.agent.tools.seen import SeenFiles

_HEADING = re.compile(r'<instructions file="(.*?)" for=".*">(?=\n)')


@dataclass(eq=False, repr=False)
class _Reader:
    """What one agent has read since its last request, and what it has been told."""

    files: set[Path] = field(default_factory=set)
    told: dict[str, str] = field(default_factory=dict)  # each text by its heading, oldest first


class Courier:
    """Joins the seams through which a file can reach the model."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.expand = session.seams.expand_prompt

    def plug_in(self) -> None:
        session = self.session
        session.seams.expand_prompt = self.notice_attachments
        session.seams.finishers.append(self.notice)
        session.seams.openings.append(self.reopen)
        session.news.append(self.deliver)

    def notice(self, agent: Agent, call: ToolCall, text: str, failed: bool) -> str:
        if agent.session.tools[call.name].takes_one_file and not failed:
            agent.state[_Reader].files.add((agent.workspace / call.inputs["path"]).resolve())
        return text

    def notice_attachments(self, lead: Agent, line: str) -> str:
        prompt = self.expand(lead, line)
        for name in re.findall(r'\n\n<file name="([^\n\0]+?)(?:#L.*)?">\n', prompt):
            path = (lead.workspace / name).resolve()
            if path in lead.state[SeenFiles]:
                lead.state[_Reader].files.add(path)
        return prompt

    def deliver(self, agent: Agent) -> None:
        files = agent.state[_Reader].files
        if files:
            self.tell(agent, list(instructions_for(agent, sorted(files))))
            files.clear()

    def reopen(self, agent: Agent, source: str) -> None:
        """After a summary, say it all again. In another history, find what has been said."""
        reader = agent.state[_Reader]
        if source == "compact":
            self.tell(agent, list(reader.told.values()))
            return
        texts = (text_of(entry) for entry in agent.messages if entry["role"] == "user")
        reader.told = {_heading(text): text for text in texts if _HEADING.match(text)}
        reader.files.clear()

    def tell(self, agent: Agent, texts: list[str]) -> None:
        """Append each text that the history lacks, as far as there is room."""
        room = room_left(agent)
        added = 0
        left_out = []
        for text in dict.fromkeys(texts):
            if message("user", text)[0] in agent.messages:
                continue
            name = _HEADING.findall(text)[0]
            if added and added + len(text) > room:  # any one text has been cut to fit
                left_out.append(name)
                continue
            added += len(text)
            agent.add("user", text)
            agent.show(f"Loaded {name}.")
            agent.state[_Reader].told[_heading(text)] = text
        if left_out:
            names = clip(", ".join(left_out), 2000)
            agent.warn(f"no room yet for these instructions, which the model is to read: {names}")
            agent.add("user", f"<reminder>More instructions apply. Read: {names}</reminder>")


def _heading(text: str) -> str:
    """The first line of a delivered text, which names its file and what that covers."""
    return text.partition("\n")[0]

"""The front end for pipes and scripts: progress on stderr, and only results on stdout."""

import json
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from oneloop.agent.app.conversation import Conversation
from oneloop.agent.app.screen import LineSource, call_to_question, progress, show_for
from oneloop.agent.base.messages import Json, blocks_of
from oneloop.agent.base.process import POLL_SECONDS
from oneloop.agent.core.events import Event, MessageAdded
from oneloop.agent.core.lines import Line
from oneloop.agent.core.state import Agent, Session


@dataclass(eq=False, repr=False)
class Plain:
    """Draws each event as a line, as it happens."""

    attended: bool = False
    stream_json: bool = False
    live: bool = False

    def draw(self, agent: Agent | None, event: Event) -> None:
        show_for(agent, progress(event))
        if self.stream_json and agent and agent.is_lead and isinstance(event, MessageAdded):
            entry = event.message
            if entry["role"] == "assistant" or blocks_of(entry, "tool_result"):
                line = {"type": entry["role"], "message": entry, "parent_tool_use_id": None}
                print_json_line(agent.session, line)

    def ask(self, agent: Agent | None, question: str) -> str:
        call_to_question(agent, question)
        show_for(agent, question)
        try:
            return input().strip()
        except EOFError:
            return ""

    def attach(self, conversation: Conversation) -> None:
        """There is nothing to set up."""

    def lines(self, lead: Agent) -> LineSource:
        if not sys.stdin.isatty():
            return Pipe()
        from oneloop.agent.app.terminal.prompt import Prompt  # only stdout is redirected

        return Prompt(lead)

    def busy(self, lead: Agent) -> AbstractContextManager[None]:
        return nullcontext()


def print_json_line(session: Session, line: Json) -> None:
    """Print one line of stream-json."""
    print(json.dumps(line | {"session_id": session.id}), flush=True)


class Pipe:
    """Lines from a stdin that is not a terminal, with a wait that news can interrupt."""

    def __init__(self) -> None:
        self.lines: deque[str] = deque()
        self.reader = threading.Thread(target=self.lines.extend, args=[sys.stdin], daemon=True)
        self.reader.start()

    def read(self, wake: Callable[[], bool]) -> Line:
        while self.reader.is_alive() and not self.lines:
            if wake():
                return Line()
            self.reader.join(POLL_SECONDS)
        if not self.lines:
            raise EOFError
        return Line(self.lines.popleft().strip())

"""One task from the command line, and its result in Claude Code's fields."""

import json
import os
import select
import sys
import time
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from oneloop.agent.app.conversation import Conversation
from oneloop.agent.app.plain import print_json_line
from oneloop.agent.base.errors import AgentError, OutOfBudget, OutOfRounds
from oneloop.agent.base.messages import Json
from oneloop.agent.base.text import printable
from oneloop.agent.core.cost import Meter
from oneloop.agent.core.state import Agent, Turn
from oneloop.agent.tools.schedules import Scheduler

MAX_STDIN_CHARS = 10_000_000
STDIN_SECONDS = 3  # without -p, how long a silent stdin is waited for


def run_once(conversation: Conversation, options: Namespace) -> None:
    """Run the one task that the command line gives."""
    lead = conversation.lead
    session = lead.session
    session.state[Scheduler].only_own = True  # it takes no schedule that it did not make
    prompt = headless_prompt(lead, options)
    if options.output_format == "stream-json":
        print_json_line(session, _opening_line(lead))
    answer = conversation.run_task(prompt)
    if options.output_format == "text":
        print(printable(answer), flush=True)


def _opening_line(lead: Agent) -> Json:
    """The first line of stream-json."""
    return {
        "type": "system",
        "subtype": "init",
        "cwd": str(lead.workspace),
        "model": lead.session.model,
        "permissionMode": lead.session.gate.mode,
        "tools": [each["name"] for each in lead.tools],
    }


def headless_prompt(lead: Agent, options: Namespace) -> str:
    """The task, and whatever is piped in."""
    has_input = not sys.stdin.isatty() and (options.print or _input_is_coming(lead))
    piped = sys.stdin.read(MAX_STDIN_CHARS + 1) if has_input else ""
    if len(piped) > MAX_STDIN_CHARS:
        raise AgentError(f"stdin holds over {MAX_STDIN_CHARS:,} characters. Name a file instead.")
    typed = lead.session.seams.expand_prompt(lead, options.task or "")
    parts = [typed, piped.removeprefix("\ufeff")]
    prompt = "\n\n".join(filter(str.strip, parts))
    if not prompt:
        raise AgentError("-p needs a prompt, as an argument or on stdin.")
    return prompt


def _input_is_coming(lead: Agent) -> bool:
    """Whether stdin is worth reading. A program that starts us may just have left it open."""
    if select.select([sys.stdin], [], [], STDIN_SECONDS)[0]:
        return True
    our_pipe = os.path.realpath("/dev/stdin").rpartition("/")[2]
    for output in Path("/proc").glob("[0-9]*/fd"):
        with suppress(OSError):
            if our_pipe.startswith("pipe:") and os.readlink(output / "1") == our_pipe:
                return True  # a slow command in front of us, as in `make | oneloop agent`
    lead.warn(f"nothing came on stdin in {STDIN_SECONDS} s. With -p, it is read to its end.")
    return False


_SUBTYPES: dict[type, str] = {OutOfRounds: "error_max_turns", OutOfBudget: "error_max_budget_usd"}


@dataclass(eq=False, repr=False)
class Result:
    """How a run ended. It is filled in as the run gets going, since it can fail at any point."""

    output_format: str = "text"
    lead: Agent | None = None
    started: float = field(default_factory=time.monotonic)

    def print(self, error: object = None) -> None:
        if self.output_format == "text":
            return
        meter = self.lead.session.meter if self.lead else Meter()
        turn = self.lead.turn if self.lead else Turn()
        result = {
            "type": "result",
            "subtype": _SUBTYPES.get(type(error), "error_during_execution") if error else "success",
            "is_error": bool(error),
            **({"errors": [str(error)]} if error else {"result": turn.answer}),
            "session_id": self.lead.session.id if self.lead else "",
            "num_turns": turn.rounds,
            "duration_ms": round((time.monotonic() - self.started) * 1000),
            "duration_api_ms": round(meter.api_seconds * 1000),
            "stop_reason": turn.stop_reason,
            "total_cost_usd": meter.dollars,
            "usage": meter.usage,
            "permission_denials": meter.denials,
        }
        print(json.dumps(result), flush=True)

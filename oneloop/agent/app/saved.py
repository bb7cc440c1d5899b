"""Opening a conversation: a new one, or one that was saved."""

from argparse import Namespace
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

from oneloop.agent.app.models import restore_choice
from oneloop.agent.app.screen import window_width
from oneloop.agent.base.env import current_settings
from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.messages import as_typed, unanswered
from oneloop.agent.base.text import one_line
from oneloop.agent.context.prompt import system_prompt
from oneloop.agent.core.choices import Question
from oneloop.agent.core.history import mend, rewrite_history
from oneloop.agent.core.state import Agent, Context, Session, new_conversation_id, set_mode
from oneloop.agent.core.transcript import Record, Transcript, saved_conversations
from oneloop.agent.hooks.events import announce
from oneloop.agent.hooks.notes import HookNotes
from oneloop.agent.hooks.run import run_hooks
from oneloop.agent.model.providers import model_setting
from oneloop.agent.team.claims import restore_claims
from oneloop.agent.team.teammates import wind_down
from oneloop.agent.tools.seen import SeenFiles
from oneloop.agent.tools.todos import restore_todos

LISTED_CONVERSATIONS = 20


def open_conversation(lead: Agent, options: Namespace) -> None:
    """Begin the session's first conversation, as the command line asks."""
    session = lead.session
    wanted = options.resume
    if wanted:
        wanted = whole_id(session, wanted)
    elif wanted == "" and session.frontend.live and saved_conversations(session):
        wanted = pick_conversation(session) or None
    if options.last or wanted is not None:
        resume(lead, wanted)
        if not options.permission_mode:
            restore_mode(lead)
    session.model = session.model or model_setting(current_settings())  # which says what to set
    if options.permission_mode and not options.one_task:  # so that it is stored, like /mode's
        set_mode(lead, options.permission_mode)
    session.show(f"Conversation {session.id}")
    if session.frontend.live:
        session.show("/help lists the commands.")
    session.cleanup.callback(run_hooks, lead, "SessionEnd", reason="other")
    announce(lead, "resume" if lead.messages else "startup")


def change_conversation(lead: Agent, wanted: str) -> None:
    """Leave this conversation for a saved one or, with no id, for a new one."""
    session = lead.session
    wind_down(lead)
    old_id = session.id
    old_transcript = lead.transcript
    lead.system = system_prompt(lead)
    try:
        if wanted:
            resume(lead, wanted)
        else:
            _start_afresh(lead)
    except AgentError:
        session.id = old_id
        lead.transcript = old_transcript
        raise
    if old_transcript:
        old_transcript.unlock()
    lead.state[HookNotes].clear()
    lead.state[SeenFiles].clear()
    session.gate.edits_allowed = False
    restore_mode(lead)
    announce(lead, "resume" if wanted else "clear")


def _start_afresh(lead: Agent) -> None:
    """Give the lead an empty conversation with a new id."""
    lead.session.id = new_conversation_id()
    lead.transcript = Transcript(lead.session)
    lead.messages = []
    lead.context = Context(mode=lead.context.mode)
    nothing = Record(type="history")
    restore_todos(lead, nothing)
    restore_claims(lead, nothing)


def resume(lead: Agent, wanted: str | None) -> None:
    """Go on with a saved conversation: the one with this id, or else the latest."""
    transcript = _open_transcript(lead, wanted)
    saved, damaged = transcript.replay()
    lead.messages = mend(saved.messages)
    lead.context = Context(saved.requests, mode=saved.mode)
    restore_todos(lead, saved)
    restore_claims(lead, saved)
    restore_choice(lead.session, saved.chosen)
    damaged = damaged or lead.messages != saved.messages
    if damaged:
        lead.warn(f"skipped a damaged line in {transcript.path}.")
    if damaged or (saved.system, saved.tools) != (lead.system, lead.tools):
        rewrite_history(lead, lead.messages)
    finished = {result.get("tool_use_id"): result for result in saved.results}
    lead.add("user", [finished.get(r["tool_use_id"], r) for r in unanswered(lead.messages)])
    if saved.running:
        gone = ", ".join(saved.running)
        lead.add("user", f"<reminder>These ended with the last process: {gone}.</reminder>")


def _open_transcript(lead: Agent, wanted: str | None) -> Transcript:
    """Make a saved transcript the lead's, unless another process has it."""
    known = saved_conversations(lead.session)
    if not known or (wanted is not None and wanted not in known):
        raise AgentError(f"No such conversation here. Saved: {', '.join(known[:10]) or 'none'}.")
    lead.session.id = wanted or known[0]
    lead.transcript = Transcript(lead.session)
    try:
        lead.transcript.lock()
    except TimeoutError as error:
        raise AgentError(f"Conversation {lead.session.id} is open in another process.") from error
    return lead.transcript


def restore_mode(lead: Agent) -> None:
    """Go back to the mode that a resumed model believes in, unless that would be unsafe."""
    safe = ["default", "plan", "dontAsk", "acceptEdits" if lead.session.gate.trusted else ""]
    if lead.context.mode and lead.context.mode in safe:
        lead.session.gate.mode = lead.context.mode


# ── Choosing one ──────────────────────────────────────────────────────────────────────────────────


def other_conversations(session: Session) -> list[str]:
    """The latest conversations, but for this one."""
    return [name for name in saved_conversations(session) if name != session.id][
        :LISTED_CONVERSATIONS
    ]


def list_conversations(session: Session, names: list[str]) -> str:
    """A numbered line for each conversation: its id, when it was last used, and how it began."""
    lines = []
    for number, name in enumerate(names, 1):
        path = Transcript(session, f"sessions/{name}.jsonl").path
        start = f"{number:>2}  {name}  {datetime.fromtimestamp(path.stat().st_mtime):%F %H:%M}  "
        room = max(window_width() - len(start), 20)
        lines.append(start + one_line(first_prompt(path), room))
    return "\n".join(lines)


def pick_conversation(session: Session) -> str:
    """Ask which conversation to go on with. No answer picks none."""
    names = other_conversations(session)
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    session.show(list_conversations(session, names))
    while True:
        question = "Resume which? (a number, the start of an id, or Enter for none)"
        answer = session.frontend.ask(None, Question(question, question, choices=[]))
        try:
            return answer and (numbered.get(answer) or whole_id(session, answer))
        except AgentError as error:
            session.show(f"Error: {error}")


def whole_id(session: Session, start: str) -> str:
    """The id of the one conversation that begins so."""
    saved = saved_conversations(session)
    if start in (*saved, session.id):
        return start
    found = [name for name in saved if name.startswith(start.lower())]
    if len(found) > 1:
        raise AgentError(f"Several conversations begin with {start}: {', '.join(found[:10])}.")
    if not found:
        raise AgentError(f"No such conversation here. Saved: {', '.join(saved[:10]) or 'none'}.")
    return found[0]


def first_prompt(path: Path) -> str:
    """What a saved conversation began with, from the first lines of its transcript."""
    with path.open("rb") as file:
        for line in islice(file, 5):
            with suppress(ValueError, IndexError):  # it is damaged, or has no prompt
                return as_typed(Record.model_validate_json(line).requests[0])
    return ""

"""Going back to a checkpoint: the files, the conversation, or both."""

from oneloop.agent.base.messages import message, unanswered
from oneloop.agent.base.process import signals_held
from oneloop.agent.core.history import mend, rewrite_history
from oneloop.agent.core.state import Agent, Context
from oneloop.agent.core.transcript import Record
from oneloop.agent.extensions.rewind.deciding import Plan
from oneloop.agent.extensions.rewind.log import append_log, log_size
from oneloop.agent.extensions.rewind.recorder import Recorder
from oneloop.agent.extensions.rewind.restoring import drafts_for, restore_files
from oneloop.agent.extensions.rewind.store import first_few, shown_name
from oneloop.agent.extensions.rewind.timeline import Checkpoint, Timeline, checkpoint, save_timeline
from oneloop.agent.hooks.events import announce
from oneloop.agent.hooks.notes import HookNotes
from oneloop.agent.team.claims import Claims
from oneloop.agent.tools.seen import SeenFiles
from oneloop.agent.tools.todos import Todos, restore_todos


def go_back(lead: Agent, timeline: Timeline, target: Checkpoint, plan: Plan, label: str) -> None:
    """Record the way back to the present, and only then change anything."""
    recorder = lead.session.state[Recorder]
    now = checkpoint(lead, label)
    now.log_size = log_size(recorder.file(".log"))
    now.scope = target.scope
    now.prompts = timeline.prompts
    # Ctrl-C must not leave half of each state.
    with drafts_for(recorder.store, plan) as drafts, signals_held():
        timeline.rewinds.append(now)
        save_timeline(lead.session, timeline)
        append_log(recorder.file(".log"), list(plan.steps.values()))
        restore_files(recorder.store.root, plan, drafts, lead.session.warn)
        if target.scope != "code":
            _restore_conversation(lead, target.size)
            timeline.prompts = target.prompts
            save_timeline(lead.session, timeline)
    if target.scope != "code":
        _reopen(lead, target)
    elif plan.steps:
        names = first_few([shown_name(name) for name in plan.steps], most=100)
        _remind(lead, f"The user put these files back as before {target.label!r}: {names}.")
    if plan.left:
        names = first_few([shown_name(name) for name in plan.left], most=100)
        _remind(lead, f"The user rewound, but these files did not go back: {names}.")


def _restore_conversation(lead: Agent, size: int) -> None:
    """Replay the transcript up to a size. The result is appended, so the rest stays on file."""
    assert lead.transcript
    saved = lead.transcript.replay(size)[0] if size else Record(type="history")
    before = (lead.messages, lead.context)
    todos = lead.state[Todos]
    messages = mend(saved.messages)
    restore_todos(lead, saved)
    mode = lead.session.gate.mode if saved.mode or lead.context.mode else ""  # to be told again
    lead.context = Context(saved.requests, mode=mode)
    try:
        rewrite_history(lead, messages + message("user", unanswered(messages)))
    except OSError:
        lead.messages, lead.context = before  # as the transcript still has them
        lead.state.put(todos)
        raise


def _reopen(lead: Agent, target: Checkpoint) -> None:
    """Forget what the old history knew, and tell the model what did not go back with it."""
    lead.state[SeenFiles].clear()
    lead.state[HookNotes].clear()
    if target.scope == "conversation":
        _remind(lead, "The user rewound the conversation but not the files, which may be newer.")
    held = lead.state[Claims].held
    if held:
        _remind(lead, f"You have claimed {', '.join(sorted(held))}.")
    announce(lead, "resume")


def _remind(lead: Agent, text: str) -> None:
    """Leave a note for the model's next request."""
    lead.add("user", f"<reminder>{text}</reminder>")

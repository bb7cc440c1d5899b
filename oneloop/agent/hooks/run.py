"""Running the hooks of one event."""

import json
import tempfile
import threading
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from oneloop.agent.base.messages import Json
from oneloop.agent.base.process import Follow, read_output, start_process, wait_for
from oneloop.agent.base.text import clip, one_line
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.hooks.answers import Outcome, judge_hook
from oneloop.agent.hooks.config import Hook, Hooks, SettingsHook
from oneloop.agent.hooks.formats import CLAUDE_HOOKS, OWN_HOOKS, HookFormat, Occasion
from oneloop.agent.hooks.notes import MAX_NOTE_CHARS

NOTHING_TO_BLOCK = ("SessionStart", "PostToolUse")  # so one hook's complaint skips no other


def run_hooks(agent: Agent, name: str, call: ToolCall | None = None, **facts: Any) -> str:
    """Run an event's hooks, in both formats. Return why they block, or nothing."""
    hooks = agent.session.state[Hooks]
    if not (hooks.own or hooks.claude):  # the usual case, for which no event need be built
        return ""
    occasion = Occasion(agent, name, facts, call)
    reasons: list[str] = []
    for found in chain(_run_format(occasion, OWN_HOOKS), _run_format(occasion, CLAUDE_HOOKS)):
        reasons += filter(None, found)
        if reasons and name not in NOTHING_TO_BLOCK:
            break
    return clip("\n".join(reasons), MAX_NOTE_CHARS)


def run_unheeded(agent: Agent, name: str, **facts: Any) -> None:
    """Run the settings files' hooks for an event in which they have no say. A failure warns."""
    occasion = Occasion(agent, name, facts)
    event = CLAUDE_HOOKS.event(occasion)
    for batch in CLAUDE_HOOKS.batches(occasion, event):
        for outcome in run_together(agent, batch, event, CLAUDE_HOOKS):
            was_stopped = agent.interrupted.is_set() or agent.session.closing.is_set()
            if outcome.status and not was_stopped:
                cause = one_line(outcome.err, 200) or f"exit status {outcome.status}"
                agent.session.warn_once(f"a {name} hook failed: {cause}")


def _run_format(occasion: Occasion, form: HookFormat) -> Iterator[list[str]]:
    """Run one format's hooks, a batch at a time, and give each batch's reasons to block."""
    event = form.event(occasion)
    for batch in form.batches(occasion, event):
        outcomes = zip(batch, run_together(occasion.agent, batch, event, form), strict=True)
        yield [judge_hook(occasion, form, hook, outcome) for hook, outcome in outcomes]


def run_together(agent: Agent, hooks: list[Hook], event: Json, form: HookFormat) -> list[Outcome]:
    """Run hooks side by side, and return how each ended."""
    over = threading.Event()
    # This is how another thread hears of Ctrl-C. Hooks that start after one are its clean-up.
    interrupted = over if agent.interrupted.is_set() else agent.interrupted

    def is_wanted(_: bytearray) -> bool:
        return not over.is_set() and not interrupted.is_set()

    def run(hook: Hook) -> Outcome:
        if isinstance(hook, SettingsHook) and not hook.can_run:
            return Outcome(-1, "", "only a hook with a command can run here")
        folder, env = form.place(agent, hook, event)
        return run_hook(hook, event, folder, env, is_wanted, agent.session.closing)

    try:
        return list(agent.session.workers.map(run, hooks))
    finally:
        over.set()  # Ctrl-C reaches only this thread


def run_hook(
    hook: Hook, event: Json, folder: Path, env: Json, follow: Follow, closing: threading.Event
) -> Outcome:
    """Run one hook with the event on stdin."""
    out = bytearray()
    err = bytearray()
    with tempfile.TemporaryFile() as given:  # With a pipe, we would wait for the hook to read.
        given.write(json.dumps(event).encode())
        given.seek(0)
        try:
            with start_process(hook.command, folder, out, err, stdin=given, env=env) as shell:
                limit = wait_for(shell, hook.timeout, out, err, follow=follow, closing=closing)
        except (OSError, ValueError) as error:
            return Outcome(-1, "", str(error))
    if limit:
        return Outcome(-1, "", limit)
    return Outcome(shell.returncode, read_output(out).strip(), read_output(err).strip())

"""The tasks that an agent holds, and the worktree into which one of them moves it."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.files import state_folder
from oneloop.agent.base.messages import Json, plain
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.core.transcript import Record, record, standing
from oneloop.agent.team.board import Task, load_tasks

if TYPE_CHECKING:
    from filelock import FileLock

MAX_WORKTREE_NAME_CHARS = 64


@dataclass(eq=False, repr=False)
class Claims:
    """What one agent holds."""

    held: set[str] = field(default_factory=set)  # the ids of its tasks
    locks: dict[str, "FileLock"] = field(default_factory=dict)  # which show that it is alive
    worktree_task: str = ""  # the one among them that moved its workspace


def lock_claim(agent: Agent, task_id: str) -> None:
    """Hold a task's lock, unless a live agent does. Unlike a name, it dies with its process."""
    from filelock import FileLock, Timeout

    locks = agent.state[Claims].locks
    if task_id in locks:
        return
    path = state_folder(agent.session.keeper_of(".tasks"), ".agent/claims") / f"{task_id}.lock"
    lock = FileLock(path, timeout=0, thread_local=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise ToolError(
            f"Another agent is still at work on {task_id}. Leave it to them."
        ) from error
    locks[task_id] = lock
    agent.session.cleanup.callback(lock.release)


def let_go(agent: Agent, task_id: str) -> str:
    """Give up a claim, and return anything that the model should know about that."""
    claims = agent.state[Claims]
    claims.held.discard(task_id)
    if task_id in claims.locks:
        claims.locks.pop(task_id).release()
    record(agent, "message", **standing(agent))
    return leave(agent, task_id)


def holds(agent: Agent, item: Task) -> bool:
    """Whether the board says that this agent is at work on the task."""
    return item.status == "in_progress" and item.owner == agent.name


def check_can_enter(agent: Agent, item: Task) -> None:
    """Refuse a task whose worktree is gone, or a second task that has one."""
    current = agent.state[Claims].worktree_task
    if item.worktree and current:
        raise ToolError(f"You are in the worktree of {current}. Finish that first.")
    if item.worktree and not (worktree_path(agent, item.worktree) / ".git").is_file():
        raise ToolError(f"The worktree {item.worktree} is gone. Use remove_worktree to unbind it.")


def enter(agent: Agent, item: Task) -> str:
    """Move into a task's worktree. Every tool works in agent.workspace, so they all move.

    The system prompt still names the old folder, as a change to it would void the thinking.
    """
    claims = agent.state[Claims]
    if item.worktree:
        claims.worktree_task = item.id
        return move_to(agent, item.worktree)
    only_waited_there = not claims.worktree_task and agent.workspace != agent.session.start
    return _move_back(agent) if only_waited_there else ""


def move_to(agent: Agent, worktree: str) -> str:
    """Make a worktree the agent's workspace, and return the words that say so."""
    agent.workspace = worktree_path(agent, worktree).resolve()
    return f"\nYour workspace is now {agent.workspace}. Commit there, to wt/{worktree}."


def leave(agent: Agent, task_id: str) -> str:
    """Move back to the main folder, if this task took the agent out of it."""
    if task_id != agent.state[Claims].worktree_task:
        return ""
    agent.state[Claims].worktree_task = ""
    return _move_back(agent)


def _move_back(agent: Agent) -> str:
    """Make the main folder the agent's workspace, and return the words that say so."""
    agent.workspace = agent.session.start
    return f"\nYour workspace is {agent.workspace} again."


def check_workspace(agent: Agent, call: ToolCall) -> None:
    """An agent whose worktree is gone may only tidy up: git would act on the main checkout."""
    if ".worktrees" not in agent.workspace.parts:  # as is usual, and this runs twice for each call
        return
    in_worktree = agent.workspace.is_relative_to(agent.session.root / ".worktrees")
    tool = agent.session.tools[call.name]
    uses_the_workspace = tool.reads or not tool.harmless
    if in_worktree and uses_the_workspace and not (agent.workspace / ".git").is_file():
        raise ToolError(f"Your worktree {agent.workspace} is gone. Stop, and use release_task.")


def worktree_path(agent: Agent, name: str) -> Path:
    """Where a worktree is. Its name must be safe as a folder, a branch and an argument."""
    fits = len(name) <= MAX_WORKTREE_NAME_CHARS and re.fullmatch(r"\w[\w.-]*", name, re.ASCII)
    if not fits or re.search(r"\.\.|\.(lock)?$", name):
        raise ToolError(
            f"{name!r} is not a valid name. Use 1 to {MAX_WORKTREE_NAME_CHARS} letters, digits, "
            "`.`, `_` and `-`, with no `..`, no `.` or `-` first, and no `.` or `.lock` last."
        )
    return agent.session.root / ".worktrees" / name


def saved_claims(agent: Agent) -> dict[str, list[Any]]:
    """For the transcript: the tasks that the agent holds."""
    return {"claims": sorted(agent.state[Claims].held)}


def claims_recap(agent: Agent) -> str:
    """The same, to stand beside a summary."""
    return "\n".join(f"You have claimed {each}." for each in sorted(agent.state[Claims].held))


def restore_claims(lead: Agent, saved: Record) -> None:
    """Take up those claims of a transcript that still stand, and go back into a worktree."""
    claims = lead.state[Claims]
    wanted = _claims_in(saved.messages) if saved.claims is None else set(saved.claims)
    for task_id in list(claims.locks):  # of a conversation that the lead has left
        claims.locks.pop(task_id).release()
    claims.held = set()
    tasks, _ = load_tasks(lead)
    for item in tasks.values():
        if item.id in wanted and holds(lead, item):
            with suppress(ToolError):  # a live agent has it
                lock_claim(lead, item.id)
                claims.held.add(item.id)
                if not claims.worktree_task:
                    enter(lead, item)


def _claims_in(messages: list[Json]) -> set[str]:
    """The claims of a stored transcript that has no `claims` field, from what its messages say."""
    history = "".join(plain(block) for entry in messages for block in entry["content"])
    return set(re.findall(r'(?:claim_task\(\{"task_id": "|You have claimed )([\w-]+)', history))

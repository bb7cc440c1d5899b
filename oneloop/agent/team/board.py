"""The task board: one file for each task, and which tasks can start."""

import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from oneloop.agent.base.errors import AgentError, ToolError
from oneloop.agent.base.files import folder_lock, write_atomic
from oneloop.agent.base.schemas import FileModel, read_json
from oneloop.agent.core.state import Agent

MAX_TASK_NAME_CHARS = 60  # after `task_`
TaskId = Annotated[str, Field(pattern=rf"^task_[A-Za-z0-9_-]{{1,{MAX_TASK_NAME_CHARS}}}$")]
Status = Literal["pending", "in_progress", "completed"]


class Task(FileModel):
    """One file on the task board."""

    id: TaskId
    subject: str
    description: str = ""
    status: Annotated[Status, BeforeValidator(lambda text: str(text).lower())] = "pending"
    owner: str | None = None
    blockedBy: list[TaskId] = Field(default=[])
    worktree: str | None = None


def board_folder(agent: Agent) -> Path:
    """Where the tasks are stored."""
    return agent.session.keeper_of(".tasks") / ".tasks"


def task_lock(agent: Agent) -> AbstractContextManager[object]:
    """Hold this from reading a task to writing it. It keeps out other threads and processes."""
    return folder_lock(agent.session.keeper_of(".tasks"), ".tasks")


def can_start(item: Task, tasks: dict[str, Task]) -> bool:
    """Whether a task is pending, with nothing left to wait for."""
    return item.status == "pending" and not waits_for(item, tasks)


def waits_for(item: Task, tasks: dict[str, Task]) -> list[str]:
    """A task's blockers that are not completed. One that is missing has not been done."""
    return [n for n in item.blockedBy if n not in tasks or tasks[n].status != "completed"]


def check_blockers(agent: Agent, item: Task) -> None:
    """Refuse a missing blocker, or a cycle: a file that a person wrote may already name this id."""
    queue = list(item.blockedBy)
    seen = set()
    for name in queue:
        if name == item.id:
            raise ToolError(f"That would make a cycle: {item.id} would wait for itself.")
        if name not in seen and (name in item.blockedBy or task_path(agent, name).exists()):
            seen.add(name)
            queue += load_task(agent, name).blockedBy


def task_path(agent: Agent, task_id: str) -> Path:
    """Where a task is stored."""
    return board_folder(agent) / f"{task_id}.json"


def load_task(agent: Agent, task_id: str) -> Task:
    """Read one task, or say why it cannot be read."""
    path = task_path(agent, task_id)
    if not path.is_file():
        raise ToolError(f"There is no {task_id}. Use list_tasks to see what there is.")
    found = read_json(path, Task)
    if found.id != task_id:
        raise AgentError(f"{path} holds the id {found.id}, which must match its name.")
    return found


def load_tasks(agent: Agent) -> tuple[dict[str, Task], list[str]]:
    """Every task that can be read, and what is wrong with the others. task_2 precedes task_10."""
    tasks = {}
    problems = []
    names = [path.stem for path in board_folder(agent).glob("*.json")]
    for name in sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(9), name)):
        try:
            tasks[name] = load_task(agent, name)
        except (AgentError, ToolError, OSError) as error:
            problems.append(f"Unreadable: {error}")
    return tasks, problems


def save_task(agent: Agent, item: Task) -> None:
    """Write one task. The caller holds the board's lock."""
    write_atomic(task_path(agent, item.id), item.model_dump_json(indent=2) + "\n")

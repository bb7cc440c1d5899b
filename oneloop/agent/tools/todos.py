"""The model's checklist, and the reminder that keeps it in view."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.schemas import from_json_string
from oneloop.agent.base.text import one_line
from oneloop.agent.core.events import TodosChanged
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import tool
from oneloop.agent.core.transcript import Record, record

MAX_TODOS = 100
MAX_TODO_CHARS = 500
REMIND_AFTER_ROUNDS = 5
BOXES = {"pending": "[ ]", "in_progress": "[>]", "completed": "[x]"}


class Todo(BaseModel, str_strip_whitespace=True, defer_build=True):
    """One step of the work."""

    content: str = Field(min_length=1, max_length=MAX_TODO_CHARS)
    status: Literal["pending", "in_progress", "completed"]


@dataclass(eq=False, repr=False)
class Todos:
    """An agent's checklist."""

    items: list[Todo] = field(default_factory=list)
    stale_rounds: int = 0  # since the model last wrote it, or was shown it


@tool(harmless=True, without_a_plan=True, alias="TodoWrite")
def todo_write(
    agent: Agent,
    todos: Annotated[list[Todo], Field(max_length=MAX_TODOS), BeforeValidator(from_json_string)],
) -> str:
    """Replace your checklist. Use it for work of three or more steps, and update it as you go."""
    if sum(todo.status == "in_progress" for todo in todos) > 1:
        raise ToolError("Only one item can be in_progress. Send the whole list again.")
    record(agent, "todos", todos=todos)
    agent.state.put(Todos(todos))
    text = checklist(todos) or "The checklist is empty."
    agent.emit(TodosChanged(text))
    return text


def todo_reminder(agent: Agent) -> str:
    """Show the model its checklist again, if it has left an unfinished one alone for a while."""
    todos = agent.state[Todos]
    todos.stale_rounds += 1
    finished = all(todo.status == "completed" for todo in todos.items)
    if finished or todos.stale_rounds <= REMIND_AFTER_ROUNDS:
        return ""
    todos.stale_rounds = 1  # this round counts
    advice = "If this checklist is out of date, use todo_write."
    return f"<reminder>\n{advice}\n{checklist(todos.items)}\n</reminder>"


def checklist(todos: list[Todo]) -> str:
    """The todos as lines with boxes."""
    return "\n".join(
        f"{BOXES[todo.status]} {one_line(todo.content, MAX_TODO_CHARS)}" for todo in todos
    )


def todos_recap(agent: Agent) -> str:
    """The checklist, to stand beside a summary."""
    items = agent.state[Todos].items
    return f"<todos>\n{checklist(items)}\n</todos>" if items else ""


def saved_todos(agent: Agent) -> dict[str, list[Any]]:
    """For the transcript: the checklist."""
    return {"todos": agent.state[Todos].items}


def restore_todos(agent: Agent, saved: Record) -> None:
    """Go back to the checklist that a transcript has."""
    agent.state.put(Todos([Todo.model_construct(**dict(each)) for each in saved.todos]))

"""One record describes a tool: to the model, to the gate, to hooks and to the loop."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.masking import masked
from oneloop.agent.base.messages import Json
from oneloop.agent.core.inputs import Inputs
from oneloop.agent.core.slots import Slots

if TYPE_CHECKING:
    from oneloop.agent.core.gate import Rule
    from oneloop.agent.core.state import Agent

Rank = Literal["lead", "subagent", "teammate"]
Handler = Callable[..., str]


@dataclass(frozen=True, eq=False)
class Tool:
    """A function that the model can call. Each field from `alias` on is a trait for @tool."""

    name: str
    description: str
    schema: Json
    handler: Handler
    inputs: Inputs | None  # None takes any input, for a server that checks its own
    takes_call: bool = False  # the handler's second parameter is the ToolCall
    mcp_names: frozenset[str] = frozenset()  # all that a rule may call a server's tool

    # Its name in Claude Code, and the names there of those inputs that differ.
    alias: str = ""
    claude_inputs: dict[str, str] = field(default_factory=dict)
    # What it does, for the gate.
    harmless: bool = False  # needs no permission
    reads: bool = False  # obeys Read(...) rules, is harmless and has no effects
    writes: bool = False  # obeys Edit(...) rules
    shell: bool = False  # runs its input `command`, so rules judge the parts of that
    no_effects: bool = False  # changes nothing, so its place among other calls does not matter
    side_by_side: bool = False  # has effects, but may run beside other calls all the same
    not_in_plan_mode: bool = False  # is harmless, but changes something
    without_a_plan: bool = False  # is open to a teammate that owes a plan
    path_input: str = ""  # the input that says where, if that is not `path`. It must be in reach.
    path_is_glob: bool = False
    # Who is offered it.
    lead_only: bool = False
    teammates_only: bool = False
    not_for_subagents: bool = False
    # What only the tool itself can say about a call.
    harmful_if: Callable[[Json], bool] | None = None  # makes an exception to `harmless`
    matches: Callable[[Agent, Rule, Json], bool] | None = None  # whether a rule's pattern covers it
    offers: Callable[[Json], list[str]] | None = None  # the rules that "always" would save
    preview: Callable[[Agent, Json], str] | None = None  # what the user is asked to approve
    change: Callable[[Agent, Json], tuple[str, str]] | None = None  # its file, before and after

    def __call__(self, *arguments: Any, **inputs: Any) -> str:
        """Call the handler as the function that it is, with no gate in between."""
        return self.handler(*arguments, **inputs)

    def run(self, agent: Agent, call: ToolCall) -> str:
        """Run a call that has passed the gate. No hook, screen or file gets our key from it."""
        given = [agent, call] if self.takes_call else [agent]
        try:
            return masked(self.handler(*given, **call.inputs))
        except ToolError as error:
            error.args = (masked(str(error)),)
            raise

    def definition(self) -> Json:
        """What the model is told."""
        return {"name": self.name, "description": self.description, "input_schema": self.schema}

    def is_for(self, rank: Rank) -> bool:
        """Whether an agent of this rank is offered the tool."""
        if self.lead_only:
            return rank == "lead"
        if self.teammates_only:
            return rank == "teammate"
        return not (self.not_for_subagents and rank == "subagent")

    @cached_property
    def rule_names(self) -> set[str]:
        """All that a rule or a hook's matcher may call it, in lower case."""
        names = {self.name.lower(), self.alias.lower()} - {""}
        if self.reads:
            names.add("read")
        if self.writes:
            names.update(["edit", "write"])
        return names

    @property
    def input_names(self) -> list[str]:
        return self.inputs.names if self.inputs else []

    @property
    def takes_one_file(self) -> bool:
        """Whether its input `path` names the one file that it reads or writes."""
        return self.claude_inputs.get("path") == "file_path"


@dataclass
class ToolCall:
    """One call on its way through run_tool, with all that belongs to it alone."""

    block: Json  # the tool_use block: its id, name and input
    inputs: Json = field(default_factory=dict)  # the input once it is validated, with defaults
    notes: list[str] = field(default_factory=list)  # from hooks, to go with the result
    images: list[Json] = field(default_factory=list)  # to go with the result
    decision: str = ""  # a hook's "allow" or "ask"
    places: list[Path] = field(default_factory=list)  # outside the workspace, and open to it alone
    confined: bool = False  # a command that will run where it can do no harm
    by_user: bool = False  # a piped or pasted `!command`, and no call of the model's
    job_id: str = ""  # of a command that has moved to the background, and so has not ended
    command_failed: bool = False  # it ran to its end, but its exit status was not 0
    state: Slots = field(default_factory=Slots)  # what an extension keeps about it

    @property
    def name(self) -> str:
        return str(self.block["name"])

    @property
    def input(self) -> Json:
        """What the model wrote, with the values that the gate is judging, if those differ."""
        return {name: self.inputs.get(name, value) for name, value in self.block["input"].items()}


def imagined_call(name: str, inputs: Json, places: Sequence[Path] = ()) -> ToolCall:
    """A call that no model made, for asking the gate what it would say."""
    return ToolCall({"id": "", "name": name, "input": inputs}, inputs, places=list(places))


class Registry(dict[str, Tool]):
    """A session's tools by name, in the order in which the model is told of them."""

    def add(self, new: Tool) -> None:
        """Add a tool. One that replaces another keeps its traits, so that the same rules hold."""
        old = self.pop(new.name, None)
        if old:
            unset = [name for name in _TRAITS if not getattr(new, name)]
            inherited: Json = {name: getattr(old, name) for name in unset}
            if old.path_input not in new.input_names:
                inherited |= {"path_input": new.path_input, "path_is_glob": new.path_is_glob}
            new = replace(new, **inherited)
        self[new.name] = new


_FIELDS = list(Tool.__dataclass_fields__)
_TRAITS = _FIELDS[_FIELDS.index("alias") :]


@overload
def tool(handler: Handler) -> Tool: ...
@overload
def tool(**traits: Any) -> Callable[[Handler], Tool]: ...
def tool(handler: Handler | None = None, **traits: Any) -> Any:
    """Make a function into a tool. Its signature is the schema, and its docstring the manual.

    The first parameter is the Agent. A second one of the type ToolCall gets the call. The model
    fills the rest.
    """
    if handler is None:
        return partial(tool, **traits)
    if traits.get("reads"):
        traits |= {"harmless": True, "no_effects": True, "without_a_plan": True}
    _, *parameters = inspect.signature(handler, eval_str=True).parameters.values()
    takes_call = bool(parameters) and parameters[0].annotation is ToolCall
    inputs = Inputs(handler, parameters[1:] if takes_call else parameters)
    if "path" in inputs.names and (traits.get("reads") or traits.get("writes")):
        traits.setdefault("path_input", "path")
    schema = inputs.schema()
    description = inspect.getdoc(handler) or ""
    return Tool(handler.__name__, description, schema, handler, inputs, takes_call, **traits)

"""Running the !`commands` of a command file or a skill, and granting its `allowed-tools`."""

import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from oneloop.agent.base.errors import AgentError, PromptBlocked
from oneloop.agent.base.messages import Json, plain
from oneloop.agent.context.command_files import fill_in, user_commands
from oneloop.agent.context.markdown import definitions, is_the_users
from oneloop.agent.context.skill_text import SHELL_COMMAND, SKILL_DIR, SKILL_END
from oneloop.agent.context.skills import SKILL_FOLDERS, Skills, find_skills
from oneloop.agent.core.gate import Rule
from oneloop.agent.core.lines import split_slash
from oneloop.agent.core.state import Agent, Session, Turn
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.core.workspace import in_project
from oneloop.agent.extensions.instructions.sources import comma_separated
from oneloop.agent.loop.calls import run_tool
from oneloop.agent.permissions.rules import parse_rule, rule_list
from oneloop.agent.tools.shell_folder import from_the_workspace
from oneloop.agent.tools.skills import load_skill

_PLAIN_WORDS = r"[\w@%+=:,./ -]*"  # mean the same to a shell, in quotes or out of them


@dataclass(eq=False, repr=False)
class _Expansion:
    """A typed line on its way to the model. A hook can still block it."""

    line: str
    position: int  # that it will have among the lead's requests
    prompt: str = ""
    rules: list[Rule] = field(default_factory=list)
    outputs: dict[str, str] = field(default_factory=dict)  # by the marks that stand for them


class Commands:
    """Runs the !`commands` of a command file or a skill, and grants its `allowed-tools`."""

    def __init__(self, session: Session) -> None:
        self.session = session
        # As things stand now: a file that comes later, perhaps from the model, was never agreed to.
        self.agreed = set(project_powers(session) if session.gate.trusted else [])
        self.in_a_turn: set[str] = set()  # agents' names
        self.expansions: list[_Expansion] = []
        self.expand = session.seams.expand_prompt
        self.fill = session.seams.fill_command

    def plug_in(self) -> None:
        session = self.session
        session.seams.expand_prompt = self.expand_prompt
        session.seams.fill_command = self.fill_command
        session.seams.finishers.append(self.fill_skill)
        session.seams.turn_starts.append(self.start_turn)
        session.gate.preparers.append(self.grant_accepted)

    def start_turn(self, agent: Agent, prompt: str) -> None:
        self.in_a_turn.add(agent.name)
        agent.turn.cleanup.callback(self.in_a_turn.discard, agent.name)
        if agent.is_lead:
            self.expansions = self.expansions[-1:] if prompt else []  # any others were blocked
            agent.turn.cleanup.callback(self.expansions.clear)

    def expand_prompt(self, lead: Agent, line: str) -> str:
        """Outputs go in last, so that no `$1` or `@path` in one is taken for the user's."""
        expansion = _Expansion(line, len(lead.context.requests))
        self.expansions.append(expansion)
        prompt = self.expand(lead, line)
        for mark, output in expansion.outputs.items():
            prompt = prompt.replace(mark, output)
        expansion.prompt = prompt
        return prompt

    def fill_command(self, lead: Agent, fields: Json, template: str, arguments: str) -> str:
        expansion = self.expansions[-1]
        name, _ = split_slash(expansion.line)
        known = user_commands(self.session)
        expansion.rules = self.rules_of(known[name].path, fields) if name in known else []
        if lead.name not in self.in_a_turn:
            lead.turn = Turn()  # or a hook that ended the last turn would block these commands

        def run(command: str) -> str:
            mark = secrets.token_hex(16)
            expansion.outputs[mark] = _output_of(lead, _with_arguments(command, arguments))
            return mark

        with _allowing(self.session, expansion.rules):
            template = _replace_commands(template, run)  # first, so that arguments can add none
        return self.fill(lead, fields, template, arguments)

    def grant_accepted(self, agent: Agent, call: ToolCall) -> None:
        """Before the lead's call is judged, grant the rules of each prompt that got through."""
        if not agent.is_lead or agent.name not in self.in_a_turn:
            return
        for each in self.expansions:
            accepted = agent.context.requests[each.position : each.position + 1]
            if each.rules and each.prompt and each.prompt in "".join(accepted):
                agent.turn.cleanup.enter_context(_allowing(self.session, each.rules))
                each.rules = []

    def fill_skill(self, agent: Agent, call: ToolCall, text: str, failed: bool) -> str:
        if call.name != load_skill.name or failed:
            return text
        skills = self.session.state[Skills].offered()
        by_folder = {skill.path.parent.name: skill for skill in reversed(skills.values())}
        skill = (by_folder | skills).get(call.inputs["name"])
        rules = self.rules_of(skill.path, skill.fields) if skill else []
        with ExitStack() as briefly:  # a teammate has no turn whose end would take them back
            holder = agent.turn.cleanup if agent.name in self.in_a_turn else briefly
            holder.enter_context(_allowing(self.session, rules))
            return _replace_commands(text, partial(_output_or_reason, agent))

    def rules_of(self, path: Path, fields: Json) -> list[Rule]:
        """Those of a file's `allowed-tools` that the user stands behind."""
        rules = _allowed_tools(self.session, path, fields)
        if is_the_users(path):
            return list(rules.values())
        agreed = [rules[text] for text in rules if _power(self.session, path, text) in self.agreed]
        if len(agreed) < len(rules):
            cause = "they are new since the start, or the folder is not trusted"
            self.session.warn_once(f"{path}: ignored allowed-tools, as {cause}.")
        return agreed


def _replace_commands(text: str, run: Callable[[str], str]) -> str:
    """Put in each command's place what `run` gives. The files attached to a skill stay text."""
    words, end, attached = text.partition(SKILL_END)
    return SHELL_COMMAND.sub(lambda found: run(found[1] or found[2] or ""), words) + end + attached


def _with_arguments(command: str, arguments: str) -> str:
    """Put arguments into a shell command. No quoting is safe everywhere, so some are refused."""

    def value(mark: re.Match[str]) -> str:
        words = fill_in(mark[0], arguments).partition("\n\nARGUMENTS: ")[0]
        if words != mark[0] and not re.fullmatch(_PLAIN_WORDS, words):
            advice = "Use only letters, digits, spaces and @%+=:,./_-"
            raise PromptBlocked(f"Nothing was sent: {words!r} cannot go into `{command}`. {advice}")
        return words

    return re.sub(r"\$(?:ARGUMENTS(?:\[\d+\])?|\d+\b)", value, command)


def _output_of(agent: Agent, command: str) -> str:
    """Run a command just as if the model had called bash, so through the whole gate."""
    call = {"id": f"inline_{secrets.token_hex(6)}", "name": "bash", "input": {"command": command}}
    with from_the_workspace(agent):
        result = run_tool(agent, {"type": "tool_use", **call})
    if result["is_error"] or agent.turn.halt:
        raise PromptBlocked(f"!`{command}` did not go through. {agent.turn.halt or plain(result)}")
    return plain(result).rstrip("\n")


def _output_or_reason(agent: Agent, command: str) -> str:
    """A skill is of use without one of its commands, if the model is told what is missing."""
    try:
        return _output_of(agent, _with_arguments(command, ""))
    except PromptBlocked as error:
        return f"[{error}]"


@contextmanager
def _allowing(session: Session, rules: list[Rule]) -> Iterator[None]:
    """Add allow rules for the length of a block. Deny and ask rules come first, as always."""
    gate = session.gate
    gate.rules += rules
    try:
        yield
    finally:  # by identity, as the user may have saved an equal rule in the meantime
        gate.rules = [rule for rule in gate.rules if id(rule) not in map(id, rules)]


def _allowed_tools(session: Session, path: Path, fields: Json) -> dict[str, Rule]:
    """The rules in a file's `allowed-tools`, by their text. A faulty one is only warned of."""
    rules = {}
    for text in rule_list(comma_separated(fields.get("allowed-tools"))):
        try:
            rule = parse_rule("allow", text.replace(SKILL_DIR, str(path.parent)), path)
        except AgentError as error:
            session.warn_once(str(error))
            continue
        if rule.tool.lower() in ("*", "mcp__*"):
            session.warn_once(f"{path}: skipped the allow rule {text}. Name what it is for.")
        else:
            rules[text] = rule
    return rules


def project_powers(session: Session) -> list[str]:
    """What the project's commands and skills would allow, for the question about trust."""
    commands = definitions(session, in_project(session, [".claude/commands"]))
    skills = find_skills(session, in_project(session, SKILL_FOLDERS))
    files = {path: fields for path, fields, _ in commands.values()}
    files |= {skill.path: skill.fields for skill in skills.values()}
    rules = ((path, text) for path in files for text in _allowed_tools(session, path, files[path]))
    return [_power(session, path, text) for path, text in rules]


def _power(session: Session, path: Path, rule: str) -> str:
    """One allowed tool, as the question about trust words it."""
    return f"allow {rule} in a turn that uses {path.relative_to(session.root)}"

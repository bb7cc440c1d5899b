"""Reading rules, and finding those that are about a tool."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from operator import is_
from pathlib import Path

from oneloop.agent.base.errors import AgentError
from oneloop.agent.core.gate import Rule
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.core.tool import Tool
from oneloop.agent.permissions.modes import mode_of

RULE = re.compile(r"\s*([\w.*-]+)\s*(?:\((.+)\))?\s*", re.DOTALL)


class _Index:
    """Some rules, by tool and verdict. One command has them looked up a dozen times."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self.rules = tuple(rules)
        self._found: dict[tuple[Tool, str], list[Rule]] = {}

    def about(self, tool: Tool, verdict: str) -> list[Rule]:
        if (tool, verdict) not in self._found:
            found = [rule for rule in self.rules if rule.verdict == verdict and rule.governs(tool)]
            self._found[tool, verdict] = found
        return self._found[tool, verdict]


def parse_rule(verdict: str, text: str, source: object) -> Rule:
    """Read `Tool` or `Tool(pattern)`. The source is named if the text is neither."""
    match = RULE.fullmatch(text.replace("\u00a0", " "))
    if not match:
        raise AgentError(f"{source}: {text!r} is not a rule. Write Tool or Tool(pattern).")
    return Rule(verdict, match[1], (match[2] or "*").strip())


def split_rules(text: str) -> list[str]:
    """The rules in one entry, as people write `Bash(rm:*), Bash(curl:*)` for two."""
    pieces = re.split(r"(?<=\))[\s,;]*(?=\w)", text)
    return pieces if all(piece.count("(") == piece.count(")") for piece in pieces) else [text]


def rule_list(text: str) -> list[str]:
    """Split several rules at commas and spaces, but not inside a rule's parentheses."""
    return re.findall(r"[^\s,(]+\(.*?\)(?=[\s,]*$|[\s,]+[A-Zm]\w+)|[^\s,]+", text, re.DOTALL)


def add_rules(
    session: Session, verdict: str, texts: Iterable[str], source: object, folder: Path | None = None
) -> None:
    """Give the gate these rules, less any allow for tools that it does not name."""
    for text in chain.from_iterable(map(split_rules, texts)):
        rule = parse_rule(verdict, text, source)
        if verdict == "allow" and rule.tool.lower() in ("*", "mcp__*"):
            session.warn(f"{source}: skipped the allow rule {text}. Name what it is for.")
        else:
            session.gate.rules.append(replace(rule, folder=folder))


def rules_for(agent: Agent, verdict: str, name: str) -> list[Rule]:
    """The rules of one verdict that are about a tool."""
    tool = agent.session.tools[name]
    rules = _index(agent.session).about(tool, verdict)
    if rules and mode_of(agent) == "bypassPermissions":
        return [rule for rule in rules if not rule.built_in]
    return list(rules)


def _index(session: Session) -> _Index:
    """An index of the gate's rules as they are now. `==` would miss a change of `built_in`."""
    rules = session.gate.rules
    index = session.state[_Index]
    if len(rules) != len(index.rules) or not all(map(is_, rules, index.rules)):
        index = _Index(rules)
        session.state.put(index)
    return index


def is_banned(session: Session, tool: Tool) -> bool:
    """Whether a rule denies a tool outright. It is then not offered to the model."""
    bans = [rule for rule in session.gate.rules if rule.verdict == "deny" and rule.pattern == "*"]
    return any(rule.governs(tool) for rule in bans)

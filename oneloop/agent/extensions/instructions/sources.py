"""Finding the instructions that cover a file: its folders' own, and the rules that name it."""

import os
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from oneloop.agent.base.env import user_file
from oneloop.agent.base.files import find_files
from oneloop.agent.base.patterns import MAX_BRACE_PATTERNS, expand_braces, path_spec
from oneloop.agent.base.text import clip
from oneloop.agent.context.markdown import documents, entries_under, is_the_users, markdown_under
from oneloop.agent.context.project import CONTEXT_SHARE, INSTRUCTION_FILES, warn_of_cut
from oneloop.agent.context.project_imports import load_file, name_from
from oneloop.agent.context.tokens import room_for
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.core.workspace import as_in_main_folder, in_project, place_of

RULES = ".claude/rules"
LEAST_SHARE = 0.1  # of the token limit, even if the system prompt has taken all the room
_COMMA = r",(?![^{]*\})"  # but not the one in {a,b}


class _Rule(NamedTuple):
    """A file in a folder of rules."""

    path: Path
    patterns: list[str]  # its `paths`
    body: str
    starts: list[Path]  # the folders from which the patterns start, relative to the project's top


def room_left(agent: Agent) -> int:
    """How many characters one request may gain: what the system prompt leaves of their share."""
    return max(room_for(agent, CONTEXT_SHARE) - len(agent.system), room_for(agent, LEAST_SHARE))


def instructions_for(agent: Agent, files: list[Path]) -> Iterator[str]:
    """The texts that cover these files, less those that the system prompt has."""
    session = agent.session
    room = room_left(agent)
    for scope, parts in _sources(agent, files):
        for known_as, text in parts.items():
            if not text or f'<file name="{known_as}">' in agent.system:
                continue
            name = name_from(agent.workspace, session.start / known_as, session.root)
            if len(text) > room:
                warn_of_cut(agent, [name], room)
            heading = f'<instructions file="{name}" for="{scope}">'.replace("\n", " ")
            yield f"{heading}\n{clip(text, room)}\n</instructions>"


def _sources(agent: Agent, files: list[Path]) -> Iterator[tuple[str, dict[str, str]]]:
    """What each source covers, and its texts by name: outer folders, inner ones, then rules."""
    root = agent.session.root
    places = {file: _top_of(agent, file) for file in files}
    tops = {file: top for file, top in places.items() if top}
    folders = {(folder, top) for file, top in tops.items() for folder in file.parents}
    for folder, top in sorted(folders):
        if top in folder.parents or (folder == top and not top.is_relative_to(root)):
            yield f"{name_from(agent.workspace, folder, root)}/", _load_folder(agent, folder, top)
    names = [file.relative_to(top) for file, top in tops.items()]
    for rule in _rule_files(agent.session):
        if rule.patterns and _any_match(agent.session, rule, names):
            yield ", ".join(rule.patterns), _load_rule(agent, rule)


def _top_of(agent: Agent, file: Path) -> Path | None:
    """The project, worktree or added folder that a file is in."""
    root = agent.session.root
    if not file.is_relative_to(root):
        return place_of(agent, file)
    depth = len(as_in_main_folder(file, root).relative_to(root).parts)
    return file.parents[depth - 1] if depth else None


def _load_folder(agent: Agent, folder: Path, top: Path) -> dict[str, str]:
    """The text of a folder's instruction files, and of what they import."""
    parts: dict[str, str] = {}
    for path in (path for name in INSTRUCTION_FILES for path in find_files(folder, name)):
        load_file(agent, path, parts, within=top)
    return parts


def _rule_files(session: Session) -> Iterator[_Rule]:
    """Each rule file. The user's come first, and their `paths` can start in any of our folders."""
    starts = [folder.relative_to(session.root) for folder in session.project_folders]
    folders = {user_file("rules"): starts} | {session.root / at / RULES: [at] for at in starts}
    for folder, its_starts in folders.items():
        may_leave = is_the_users(folder) or session.gate.trusted
        for path, fields, body in documents(session, markdown_under(session, folder, may_leave)):
            entries = re.split(_COMMA, comma_separated(fields.get("paths")))
            yield _Rule(path, [each.strip() for each in entries if each.strip()], body, its_starts)


def linked_rules(session: Session) -> list[str]:
    """Where the project's rules link to the outside, for the question about trust."""
    found: list[Path] = []
    for folder in in_project(session, [RULES]):
        is_inside = _real(folder).is_relative_to(session.root)
        found += entries_under(folder, session.root) if is_inside else [folder]
    outside = [path for path in map(_real, found) if not path.is_relative_to(session.root)]
    return [f"read {path} as rules" for path in sorted(outside) if path.exists()]


def _real(path: Path) -> Path:
    """Where a path leads. Unlike `resolve`, this gives an answer for a circle of links."""
    return Path(os.path.realpath(path))


def comma_separated(value: object) -> str:
    """A field that can be written as a YAML list or with commas, in the second form."""
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value or "")


def _any_match(session: Session, rule: _Rule, names: list[Path]) -> bool:
    """Whether a rule's patterns cover one of these files."""
    groups = [list(islice(expand_braces(each), MAX_BRACE_PATTERNS + 1)) for each in rule.patterns]
    if max(map(len, groups)) > MAX_BRACE_PATTERNS:
        cause = f"its braces give over {MAX_BRACE_PATTERNS} patterns"
        session.warn_once(f"{rule.path} is used for every file, as {cause}.")
        return bool(names)
    try:
        spec = path_spec("\n".join(map(_anchored, chain(*groups))))
    except (ValueError, re.error) as error:
        session.warn_once(f"skipped {rule.path}: its `paths` cannot be read. {error}")
        return False
    pairs = ((name, start) for name in names for start in rule.starts if start in name.parents)
    return any(spec.match_file(name.relative_to(start)) for name, start in pairs)


def _anchored(pattern: str) -> str:
    """A pattern as a line of a .gitignore, in which `*.md` alone would match at any depth."""
    return re.sub(r"^(!?)(?:\.?/)?", r"\1/", pattern)


def _load_rule(agent: Agent, rule: _Rule) -> dict[str, str]:
    """A rule's text without its front matter, and the text of what it imports."""
    parts: dict[str, str] = {}
    within = _real(rule.path).parent if agent.session.gate.trusted else None
    load_file(agent, rule.path, parts, within, own=is_the_users(rule.path))
    if parts:  # the first is the file itself
        parts[next(iter(parts))] = rule.body
    return parts


def add_standing_rules(agent: Agent, parts: dict[str, str]) -> None:
    """Put the rules that have no `paths` into the system prompt."""
    for rule in _rule_files(agent.session):
        if not rule.patterns:
            parts.update(_load_rule(agent, rule))

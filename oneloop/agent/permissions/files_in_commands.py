"""The files that a shell line reads or writes, so that rules about files hold for it too."""

import os
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from glob import iglob
from itertools import chain, dropwhile, pairwise
from pathlib import Path

from oneloop.agent.core.gate import Rule
from oneloop.agent.core.state import Agent
from oneloop.agent.core.workspace import is_inside
from oneloop.agent.permissions.guarded import secrets_under
from oneloop.agent.permissions.matching import likely_names, path_covered
from oneloop.agent.permissions.policy import decide_file, rules_in_force
from oneloop.agent.permissions.programs import (
    FILE_READERS,
    MOVERS,
    operands,
    reads_folders,
    written_by,
)
from oneloop.agent.permissions.rules import rules_for
from oneloop.agent.permissions.shell import Script, is_glob, read_command, unquoted
from oneloop.agent.permissions.suspects import invocations, program_name, scripts_in

MAX_POSSIBLE_FOLDERS = 30


def may_touch(agent: Agent, name: str, script: Script, word: str) -> bool:
    """Whether a file tool could use, unasked, each file that this word may stand for."""
    rules = rules_for(agent, "allow", name)  # outside the workspace, only a rule will do
    return all(
        (is_inside(agent, path) or path_covered(agent, rules, "allow", str(path)))
        and decide_file(agent, name, path) == "allow"
        for path in possible_paths(agent, script, word)
    )


def moves_in(line: str) -> int:
    """How many of a line's commands change the folder."""
    return sum(map(_moves, read_command(line).commands))


def _moves(words: list[str]) -> bool:
    """Whether a command changes the folder."""
    rest = list(dropwhile(re.compile(r"\w+=").match, words))
    return bool({"cd", "pushd", "popd"} & set(map(unquoted, rest[:2])))


def starts_anywhere(line: str) -> bool:
    """Whether a line does the same from any folder, as it opens with a `cd` to an absolute path."""
    found = re.match(r"cd (/[\w./-]*)", line)
    if not found or not os.path.isdir(f"{found[1]}/."):
        return False
    return found[0] == line or read_command(line).opens_with_cd


def possible_folders(agent: Agent, script: Script, start: Path | None = None) -> list[Path]:
    """Every folder that a part of the line may run in, as a `cd` can fail or be in a subshell."""
    folders = {start or agent.folder}
    for at, words in enumerate(script.commands):
        if not _moves(words):
            continue
        name = unquoted(words[-1])
        if len(words) != 2 or len(folders) > MAX_POSSIBLE_FOLDERS or re.search(r"^[-~]|[*?]", name):
            return [*folders, Path("/")]  # it could be anywhere
        reached = {Path(os.path.normpath(folder / name)) for folder in folders}
        if at == 0 and script.opens_with_cd and all(os.path.isdir(f"{f}/.") for f in reached):
            folders = reached
        else:
            folders |= reached | {folder / name for folder in folders}
    return list(folders)


def possible_paths(
    agent: Agent, script: Script, word: str, start: Path | None = None
) -> Iterator[Path]:
    """Every path that a word may stand for, after `cd`, `~` and globs."""
    name = os.path.expanduser(unquoted(word))
    for folder in possible_folders(agent, script, start):
        matches = list(iglob(name, root_dir=folder)) if is_glob(word) else []
        for each in matches or [name]:
            yield Path("/") if each.startswith("~") else folder / each


def files_covered(agent: Agent, verdict: str, command: str) -> bool:
    """Whether a deny or ask rule about files covers one that the line reads or writes."""
    reading = rules_for(agent, verdict, "read_file")
    writing = rules_in_force(agent, verdict, "write_file")
    # To deny the reading tools outright is no ban on `touch` or `mkdir`.
    about_programs = [rule for rule in writing if rule.pattern != "*" or rule not in reading]
    for script in scripts_in(command):
        rules = writing if script.writes else about_programs
        written = _files_written(agent, script, rules, verdict) if rules else []
        if any(path_covered(agent, rules, verdict, str(path)) for path in written):
            return True
        read = _files_read(agent, script, reading) if reading else []
        if any(path_covered(agent, reading, verdict, str(path)) for path in read):
            return True
    return False


@lru_cache(maxsize=8)  # each kind of rule asks again
def programs_in(script: Script) -> list[tuple[str, list[str]]]:
    """The name and the arguments of each program that a script may run."""
    commands = chain.from_iterable(map(invocations, script.commands))
    return [(program_name(program), arguments) for program, *arguments in commands]


def words_written(agent: Agent, script: Script) -> Iterator[str]:
    """The words that name what a script changes, by a redirect or by a program that we know."""

    def is_folder(name: str) -> bool:
        return any(map(os.path.isdir, possible_paths(agent, script, name)))

    yield from script.writes
    for program, arguments in programs_in(script):
        as_written = {unquoted(word): word for word in arguments}
        for name in written_by(program, list(map(unquoted, arguments)), is_folder):
            yield as_written.get(name, shlex.quote(name) if " " in name else name)


def _files_written(agent: Agent, script: Script, rules: list[Rule], verdict: str) -> Iterator[Path]:
    """The files that a script changes. A denied one is also safe from the loss of its folder."""
    for word in words_written(agent, script):
        yield from possible_paths(agent, script, word)
    for program, arguments in programs_in(script):
        if program in MOVERS and verdict == "deny":
            removed = operands(arguments)[:-1] if program == "mv" else operands(arguments)
            paths = (path for word in removed for path in possible_paths(agent, script, word))
            for folder in filter(os.path.isdir, paths):
                yield from named_by(agent, rules, folder)


def _files_read(agent: Agent, script: Script, rules: list[Rule]) -> Iterator[Path]:
    """The files that a script shows, as far as we know its programs and these rules may care."""
    for word in script.reads:
        yield from possible_paths(agent, script, word)
    for program, arguments in programs_in(script):
        if not FILE_READERS.fullmatch(program):
            continue
        paths = [path for word in arguments for path in possible_paths(agent, script, word)]
        yield from filter(os.path.exists, paths)
        values = list(map(unquoted, arguments))
        if reads_folders(program, values) or (program == "diff" and any(map(os.path.isdir, paths))):
            folders = list(filter(os.path.isdir, paths))
            if not _names_a_place(values):
                folders += possible_folders(agent, script)
            for folder in folders:
                yield from named_by(agent, rules, folder)


def _names_a_place(arguments: list[str]) -> bool:
    """Whether a search surely has a path after its pattern. If not, it starts where it is."""
    takes_a_value = re.compile(r"-\w*[ABCDEMTdefgjmt]|--[\w-]+").fullmatch
    pairs = pairwise(["", *arguments])
    return sum(not word.startswith("-") and not takes_a_value(before) for before, word in pairs) > 1


def named_by(agent: Agent, rules: list[Rule], folder: Path) -> Iterator[Path]:
    """The files under a folder that these rules may cover. A look at names rules out the rest."""
    yield folder / "any file"
    if not is_inside(agent, folder):
        yield from secrets_under(agent.session, folder)
        if not agent.workspace.is_relative_to(os.path.realpath(folder)):
            return
        folder = agent.workspace
    likely = likely_names(rules)
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in files if likely.match(name))
        yield from (Path(parent, name, "any file") for name in folders if likely.match(name))

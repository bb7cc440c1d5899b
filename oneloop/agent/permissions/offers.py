"""The rules that an answer of "always" would save: wide enough to match again, and no wider."""

import os
import re
from itertools import takewhile

from oneloop.agent.core.gate import Rule
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.permissions.decide import covered, uncovered_parts
from oneloop.agent.permissions.doubts import doubt_about
from oneloop.agent.permissions.git_staging import overrides
from oneloop.agent.permissions.preludes import without_variables
from oneloop.agent.permissions.programs import (
    FILE_READERS,
    HAS_SUBCOMMANDS,
    TASK_RUNNERS,
    operands,
    tasks_in,
)
from oneloop.agent.permissions.read_only import READ_ONLY
from oneloop.agent.permissions.rules import parse_rule, rules_for, split_rules
from oneloop.agent.permissions.shell import Script, read_command
from oneloop.agent.permissions.suspects import SHELL, WRAPPER, program_name

_INTERPRETER = r"python[\d.]*|node|tsx|ruby|perl|php|lua"
# These only start the command that follows, which decides how far the prefix goes.
_LAUNCHER = (
    r"((uv|poetry|pipenv|pdm|hatch) run|(npm|pnpm|yarn|bundle) exec|npx|uvx|bunx"
    r"|timeout \d+[smh]?|(\S*/)?python[\d.]* -m) "
)
_NAME = r"[a-z][\w:-]*"  # of a subcommand or a task, unlike an option, a number or most files
_SCRIPT = r"[\w.][\w./-]*\.\w+"
# These do the same kind of thing, whatever follows.
_BY_NAME = {"pytest", "unittest", "mypy", "pyright", "flake8", "pylint", "black", "isort"}
_BY_NAME |= {"tsc", "eslint", "prettier", "jest", "vitest", "mocha", "rspec", "mkdir", "sleep"}
# And so do these subcommands.
_ROUTINE = {"test", "build", "check", "lint", "fmt", "format", "vet", "clippy", "bench"}
_ROUTINE |= {"view", "list", "ls", "show", "status", "diff", "checks", "logs", "ps"}
# Here a name may be a whole group of commands, as in `gh pr`, so only a routine one ends a prefix.
_HAS_GROUPS = {*HAS_SUBCOMMANDS, "uv", "poetry", "pip3", "go", "bun", "deno", "conda", "brew"}
_HAS_GROUPS |= {"docker-compose", "kubectl", "helm", "aws", "gcloud", "az", "glab", "terraform"}
# As a program or a subcommand, each of these is as safe as its arguments.
_NEVER_BY_PREFIX = {"rm", "mv", "dd", "ln", "tee", "chmod", "chown", "curl", "wget", "cd", "tar"}
_NEVER_BY_PREFIX |= {"rsync", "scp", "kill", "pkill", "killall", "stop", "run", "exec", "install"}
_NEVER_BY_PREFIX |= {"add", "remove", "uninstall", "delete", "destroy", "push", "publish"}
_NEVER_BY_PREFIX |= {"psql", "mysql", "sqlite3"}
# Git's other commands have a form that loses work, such as `reset --hard` or `push --force`.
_GIT_BY_PREFIX = {"add", "commit", "fetch", "pull", "merge", "cherry-pick", "revert", "init"}


def rules_to_offer(agent: Agent, call: ToolCall) -> list[str]:
    """What an answer of "always" would allow. Nothing, if the same call would still ask."""
    tool = agent.session.tools[call.name]
    if covered(agent, "ask", call) or doubt_about(agent, call):
        return []
    if tool.offers:
        return tool.offers(call.inputs)
    if not tool.shell:
        return ["Edit" if tool.writes else call.name]
    line = call.inputs["command"]
    allowed = rules_for(agent, "allow", call.name)
    by_part = _rules_for_parts(line, uncovered_parts(agent, allowed, line))
    for offer in (by_part, exact_rule(line)):
        if not uncovered_parts(agent, [*allowed, *map(_as_saved, offer)], line):
            return offer
    return []


def _as_saved(rule: str) -> Rule:
    """A rule as the gate will read it."""
    return parse_rule("allow", rule, "always")


def _rules_for_parts(line: str, parts: list[str]) -> list[str]:
    """A rule for each of these parts that can have its own: a prefix, or else its very words."""
    script = read_command(line)
    rules = []
    for words in script.commands:
        if " ".join(words) not in parts:
            continue
        command = without_variables(words)
        prefix = _prefix_of(command)
        if prefix:
            rules.append(f"Bash({' '.join(prefix)}:*)")
        elif not _may_be_fed(line, script, words):  # `Bash(sh)` would allow any `... | sh`
            rules += exact_rule(" ".join(command))
    return list(dict.fromkeys(rules))


def _may_be_fed(line: str, script: Script, words: list[str]) -> bool:
    """Whether a command may take input from a pipe, a file or a heredoc."""
    for _, *arguments in script.commands:
        for text in filter(re.compile("['\"].*[<|]", re.DOTALL).match, arguments):
            line = line.replace(text, "", 1)  # in a message, these are no operators
    return "<" in line or words[0] in line.partition("|")[2]


def _prefix_of(words: list[str]) -> list[str]:
    """The words that name a command, such as `gh pr view`, or none if its arguments decide all."""
    if not words or not re.fullmatch(r"[\w./][\w./-]*", words[0]):
        return []
    launcher = re.match(_LAUNCHER, " ".join(words))
    if launcher:
        length = len(launcher[0].split())
        inner = _prefix_of(words[length:])
        # Behind a launcher, the gate would not see that `git commit` has `--amend`.
        return words[:length] + inner if inner and program_name(inner[0]) != "git" else []
    program = os.path.basename(words[0])
    if program == "git":
        is_plain = _GIT_BY_PREFIX.intersection(words[1:2]) and not overrides(words[1:])
        return words[:2] if is_plain else []
    if program in READ_ONLY or FILE_READERS.fullmatch(program) or WRAPPER.fullmatch(program):
        return []
    if program in _BY_NAME:
        return words[:1]
    if program in TASK_RUNNERS and len(tasks_in(words)) > 1:
        return []
    if re.fullmatch(_INTERPRETER, program):
        has_script = len(words) > 1 and re.fullmatch(_SCRIPT, words[1])
        return words[:2] + _names(words[2:]) if has_script else []
    if words[0].startswith("./") and "bin/" not in words[0]:  # the project's own script
        return words[:1] + _names(words[1:])
    return _up_to_subcommand(program, words)


def _up_to_subcommand(program: str, words: list[str]) -> list[str]:
    """A program and all the names that say what it is to do, if we can tell that they are all."""
    names = _names(words[1:])
    prefix = words[: 1 + len(names)]
    if program in ("npm", "pnpm", "yarn", "bun") and names[:1] == ["run"]:
        return words[:3] if names[1:] else []
    verbs = names[1:] if program == "gh" else names  # its first is a noun, as in `gh run view`
    if not names or _NEVER_BY_PREFIX.intersection([program, *verbs]):
        return []
    if _ROUTINE.intersection(verbs):
        return prefix
    goes_on = any(re.fullmatch(_NAME, word) for word in words[len(prefix) :])  # after an option
    return [] if goes_on or program in _HAS_GROUPS else prefix


def _names(arguments: list[str]) -> list[str]:
    """The leading arguments that may be subcommands. What follows a routine one is not."""
    names = list(takewhile(lambda word: re.fullmatch(_NAME, word), arguments))
    ends = [at for at, name in enumerate(names, 1) if name in _ROUTINE]
    return names[: min(ends, default=len(names))]


def exact_rule(command: str) -> list[str]:
    """A rule for this command alone, unless it would match more, or hardly ever match again."""
    command = command.strip(" \t\n")
    if not command or "*" in command or "\n" in command or _obeys_its_input(command.split()):
        return []
    rule = f"Bash({command})"
    return [rule] if split_rules(rule) == [rule] else []


def _obeys_its_input(words: list[str]) -> bool:
    """Whether this is a shell or an interpreter with nothing to run but what is piped to it."""
    program = program_name(words[0]) if words else ""
    if not (SHELL.fullmatch(program) or re.fullmatch(_INTERPRETER, program)):
        return False
    return not operands(words[1:]) and not {"--version", "-V"}.intersection(words)

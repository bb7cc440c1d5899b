"""Guessing at all that a line might run, for deny and ask rules. Allow rules never guess."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from oneloop.agent.permissions.shell import Script, read_command, unquoted

MAX_WRAPPED_WORDS = 100
MAX_OPTION_WORDS = 100
MAX_NESTED_SHELLS = 4
SHELL = re.compile(r"(?:ba|da|z|k|fi)?sh")
WRAPPER = re.compile(  # these run their arguments
    r"(?s)\w+=.*|!|if|then|elif|else|do|while|until|time|timeout|nice|ionice|nohup|stdbuf|command"
    r"|builtin|xargs|env|exec|eval|sudo|doas|su|setsid|flock|watch|ssh|npx|uvx|busybox|source|\."
    rf"|{SHELL.pattern}"
)
_RUNS_THE_REST = {"-exec", "-execdir", "-ok", "-okdir", "run", "exec", "foreach"}
ROUGH_WORD = r"""(?:'[^']*'|"[^"]*"|\S)+"""
REDIRECTION = r"\d?[<>]+&? *[\w./-]*"


def suspects(command: str) -> Iterator[str]:
    """Everything that a line might run. A wrong guess is cheap here: it only makes a refusal."""
    yield command.strip()
    for script in scripts_in(command):
        for written in script.commands:
            yield " ".join(written)
            for program, *arguments in invocations(written):
                for rest in past_options(list(map(unquoted, arguments))):
                    yield " ".join([unquoted(program), *rest])
                    yield " ".join([program_name(program), *rest])


@lru_cache(maxsize=32)  # each kind of rule asks again
def scripts_in(command: str, depth: int = MAX_NESTED_SHELLS) -> tuple[Script, ...]:
    """A line's own script, and those of any text that it hands to a shell, as `bash -c` does."""
    script = read_command(command.replace("\\\n", ""))
    wrapped = [words for words in script.commands if len(list(invocations(words))) > 1]
    fed_to_a_shell = "<<" in command and any(WRAPPER.fullmatch(w) for w in chain(*script.commands))
    found = [script]
    if not script.understood or fed_to_a_shell:  # then cut it wherever a command could start
        parts = re.split(r"[;&|\n(){}`]", re.sub(REDIRECTION, "", command.replace("\\\n", "")))
        found.append(Script([re.findall(ROUGH_WORD, part) for part in parts], guessed=True))
    for text in map(unquoted, chain(*wrapped)):
        if depth and re.search(r"[\s;&|<>]", text):
            found += scripts_in(text, depth - 1)
    return tuple(found)


def is_past_limits(command: str) -> bool:
    """Whether `suspects` stops looking before this line ends."""
    scripts = scripts_in(command)
    if len(scripts_in(command, MAX_NESTED_SHELLS + 1)) > len(scripts):
        return True
    for words in chain.from_iterable(script.commands for script in scripts):
        if len(words) > MAX_WRAPPED_WORDS and _runs_another(words, len(words)):
            return True
        for _, *arguments in invocations(words):
            if len(arguments) > MAX_OPTION_WORDS:
                starts = past_options(list(map(unquoted, arguments)))
                if len(list(starts)) == MAX_OPTION_WORDS:
                    return True
    return False


def invocations(words: list[str]) -> Iterator[list[str]]:
    """A command and, if it is a wrapper, each tail of it, so that no option can hide one."""
    for start, word in enumerate(words[:MAX_WRAPPED_WORDS]):
        if word and (start == 0 or _runs_another(words, start)):
            yield words[start:]


def _runs_another(words: list[str], start: int) -> bool:
    """Whether the words before `start` may run those that follow."""
    return _is_wrapper(words[0]) or not _RUNS_THE_REST.isdisjoint(words[:start])


@lru_cache(maxsize=32)  # it is asked again for each of a command's words
def _is_wrapper(program: str) -> bool:
    """Whether a program runs its arguments."""
    return bool(WRAPPER.fullmatch(program) or WRAPPER.fullmatch(program_name(program)))


def past_options(arguments: list[str]) -> Iterator[list[str]]:
    """The arguments, from each place where the leading options may end: `-C . push` has `push`."""
    for start, word in enumerate(arguments[:MAX_OPTION_WORDS] or [""]):
        yield arguments[start:]
        may_be_a_value = start > 0 and arguments[start - 1].startswith("-")
        if not word.startswith("-") and not may_be_a_value:
            return


def program_name(word: str) -> str:
    """A program's name, without quotes or folder."""
    return os.path.basename(unquoted(word))

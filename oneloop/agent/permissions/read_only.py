"""The commands that only read, and so need no question."""

import os
import re
import shlex

from oneloop.agent.base.git import ask_git
from oneloop.agent.core.gate import Rule
from oneloop.agent.core.state import Agent
from oneloop.agent.core.workspace import is_inside
from oneloop.agent.permissions.elsewhere import stays_in_the_repository
from oneloop.agent.permissions.files_in_commands import may_touch, possible_paths
from oneloop.agent.permissions.git_staging import overrides
from oneloop.agent.permissions.programs import (
    FILE_READERS,
    GIT_READERS,
    beyond_reading,
    git_subcommand,
    jq_operands,
    tasks_in,
)
from oneloop.agent.permissions.shell import Script, is_glob, unquoted
from oneloop.agent.permissions.suspects import program_name

# For each, the options with which it would write, run something, follow links or read unseen.
READ_ONLY = {
    **dict.fromkeys(["pwd", "echo", "true", "cat", "head", "nl", "cut", "tr"], "(?!)"),  # none
    **dict.fromkeys(["which", "uniq", "jq"], "(?!)"),  # the last two are judged as a whole
    "stat": r"-\w*L|--d",
    "du": r"-\w*[DHLX]|--(de|f|exclude-)",
    "diff": r"-\w*[lrX]|--(rec|pag|f|to|exclude-)",
    "sed": r"-(?!n$)",
    "ls": r"-\w*L|--de",
    "tail": r"-\w*[fF]|--f",
    "wc": r"--f",
    "sort": r"-\w*[oT]|--(o|co|fi|t|ra)",
    "grep": r"-\w*[fRS]|--(der|file(=|$)|exclude-f)",
    "rg": r"-\w*[fLz]|--(pre|follow|file(=|$)|search-zip|hostname|ignore-file)",
    "find": r"-(delete|exec|ok|fp|fls|follow|files0|L$)",
    "git": r"-\w*O|--(ou|ext|textc|no-i|cont|show-s|help|ignore-r|.*-from|.*-file)",
}
_GIT_READS = (
    r"(?s)(status|log|diff|show|blame|grep|ls-files|rev-parse)( .*)?"
    r"|branch( -[arv]+| --show-current)*|stash list( -\d+| --oneline| --stat| --date=\w+)*"
    r"|remote( -v| --verbose| get-url \w[\w.-]*)?"
)
_URL_WITH_A_SECRET = r"(?<!ssh)://\S*@|://[^\s@]*:\S*@|\?"  # but not ssh://git@host
_GREP_GOES_FURTHER = r"^(grep\.fallbacktonoindex|submodule\.recurse)$"  # git's settings
_JQ_LOOKS_ELSEWHERE = r"(?<![\w.])(env|ENV|import|include|modulemeta|get_\w+)\b"  # but not .env


def only_reads(agent: Agent, script: Script, words: list[str]) -> bool:
    """Whether a simple command does nothing but read what the file tools could read."""
    program, *arguments = words or [""]
    if program not in READ_ONLY:
        return False
    if program in ("echo", "tr"):  # their arguments are text, but a glob would list a folder
        arguments = [word for word in arguments if is_glob(word)]
    if program == "jq":
        return _jq_only_reads(agent, script, arguments)
    if not _is_a_reading_form(agent, script, program, arguments):
        return False
    return all(_is_harmless_argument(agent, script, program, word) for word in arguments)


def _is_a_reading_form(agent: Agent, script: Script, program: str, arguments: list[str]) -> bool:
    """Whether the arguments ask only for reading, where no single one of them can tell."""
    values = list(map(unquoted, arguments))
    if program == "git":
        return _git_only_reads(agent, script, values)
    if program == "sed":
        return bool(re.fullmatch(r"-n '?[\d,]+p'?( .*)?", " ".join(arguments)))
    if program == "uniq":  # it writes to a second file, which a glob could supply
        return not beyond_reading(program, values) and not any(map(is_glob, arguments))
    if program == "diff":  # even without -r it opens the files in a folder, and follows links
        paths = (path for word in arguments for path in possible_paths(agent, script, word))
        return not any(map(os.path.isdir, paths))
    return True


def _jq_only_reads(agent: Agent, script: Script, arguments: list[str]) -> bool:
    """Whether jq would see only its input: not the environment, a module or a filter in a file."""
    places = jq_operands(list(map(unquoted, arguments)))
    if places is None:
        return False
    files = [arguments[at] for at in places[1:]]
    if any(is_glob(word) for at, word in enumerate(arguments) if at not in places[1:]):
        return False
    if places and re.search(_JQ_LOOKS_ELSEWHERE, unquoted(arguments[places[0]])):
        return False
    return all(_is_harmless_argument(agent, script, "jq", word) for word in files)


def _is_harmless_argument(agent: Agent, script: Script, program: str, word: str) -> bool:
    """Whether a word is no dangerous option, and names nothing that read_file could not read."""
    value = unquoted(word)
    if re.match(READ_ONLY[program], value) or re.match(r"-[^=]*/", value):
        return False
    matches = [path.name for path in possible_paths(agent, script, word) if path.name != value]
    if any(name.startswith("-") for name in matches):
        return False  # a glob would turn a file's name into an option
    last_part = shlex.quote(re.split("[=:]", value)[-1])  # as in --from=x, and git's HEAD:x
    return all(may_touch(agent, "read_file", script, each) for each in {word, last_part})


def _git_only_reads(agent: Agent, script: Script, arguments: list[str]) -> bool:
    """Whether git would only read. After a `cd` it could obey the settings of any repository."""
    if not agent.session.gate.git_is_free:
        return False
    line = " ".join(arguments).removeprefix("--no-pager ")
    if not re.fullmatch(_GIT_READS, line) or not stays_in_the_repository(agent, script):
        return False
    if line.startswith("remote "):
        return not re.search(_URL_WITH_A_SECRET, ask_git(agent.workspace, "remote", "-v"))
    if line.startswith("grep "):
        reads_patterns = any(re.match(r"-\w*f", word) for word in arguments)
        if reads_patterns or beyond_reading("git", arguments):
            return False
        settings = ask_git(agent.workspace, "config", "--bool", "--get-regexp", _GREP_GOES_FURTHER)
        return "true" not in settings
    return True


def oversteps(agent: Agent, rule: Rule, script: Script, words: list[str]) -> bool:
    """Whether a reading command does what its rule's `*` cannot mean: write, run or read outside.

    `Bash(git diff:*)` does not cover `--output`, nor `Bash(cat:*)` a file in the user's home,
    nor `Bash(git commit:*)` `--amend`, nor `Bash(make test:*)` `deploy`, unless it is spelled out.
    """
    if "*" not in rule.pattern or not words:
        return False
    if _adds_a_task(rule, words):
        return True
    program, arguments = program_name(words[0]), words[1:]
    values = list(map(unquoted, arguments))
    spelled = [unquoted(word).rstrip(":*") for word in rule.pattern.split()[1:]]
    if program == "sed" and "-n" not in spelled:
        values = []  # a rule for all of sed is one for editing
    globs = filter(is_glob, arguments)
    values += [path.name for word in globs for path in possible_paths(agent, script, word)]
    excess = beyond_reading(program, values)
    if program == "git" and any(spelled):  # a rule for all of git is one for these too
        excess += set(overrides(values)) - set(overrides(spelled))
    is_git_reader = program == "git" and git_subcommand(values)[0] in GIT_READERS
    if is_git_reader or (FILE_READERS.fullmatch(program) and program != "cp"):
        excess += [word for word in arguments if _leads_outside(agent, script, word)]
    return not all(_is_spelled(unquoted(word), spelled) for word in excess)


def _adds_a_task(rule: Rule, words: list[str]) -> bool:
    """Whether a rule names tasks, and the command has more. `Bash(make:*)` is for any of them."""
    named = tasks_in(rule.pattern.removesuffix(":*").removesuffix(" *").split())
    return 0 < len(named) < len(tasks_in(list(map(unquoted, words))))


def _is_spelled(word: str, spelled: list[str]) -> bool:
    """Whether a rule has this word, the name of its option, or a folder that holds it."""
    folders = tuple(each for each in spelled if "/" in each)
    in_a_folder = word.startswith(folders) and ".." not in word
    return word in spelled or word.partition("=")[0] in spelled or in_a_folder


def _leads_outside(agent: Agent, script: Script, word: str) -> bool:
    """Whether a word names something outside the workspace that no Read rule opens."""
    attached = shlex.quote(re.split(r"=|^-\w", unquoted(word))[-1])  # as in --file=x and -fx
    for each in {word, attached} - {"/dev/null"}:
        paths = filter(os.path.exists, possible_paths(agent, script, each))
        if not all(is_inside(agent, path) for path in paths):
            return not may_touch(agent, "read_file", script, each)
    return False

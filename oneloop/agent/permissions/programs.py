"""What well-known programs do with their arguments. Each function takes words without quotes."""

import os
import re
from collections.abc import Callable
from itertools import islice, pairwise

FILE_READERS = re.compile(  # these show what is in the files that they are given
    r"cat|tac|head|tail|less|more|nl|wc|[ef]?grep|rg|sed|awk|cut|sort|uniq|diff|cmp|jq|od|xxd"
    r"|strings|base64|cp"
)
ARCHIVERS = {"tar", "zip", "7z", "rsync", "scp"}  # these read all of a folder
MOVERS = {"rm", "mv"}  # and these change all of one
_COPIERS = {"cp", "mv", "ln", "install", "rsync"}
_CHANGERS = {*MOVERS, "tee", "touch", "truncate", "unlink", "shred", "chmod", "chown", "patch"}
# These neither run an argument nor show what is in a file.
NAMES_ONLY = {"echo", "printf", "ls", "find", "stat", "test", "du", "which", "type", "man", "cd"}
NAMES_ONLY |= {"mkdir", "touch", "chmod", "chown", "rm", "tr", "basename", "dirname", "realpath"}
# After these, a word such as `rm` is a subcommand.
HAS_SUBCOMMANDS = {"git", "gh", "docker", "podman", "npm", "pnpm", "yarn", "pip", "cargo", "apt"}
# These run every task that they are given, as in `make test deploy`. With each are the options
# whose value is the next word, which is then no task.
TASK_RUNNERS = {
    **dict.fromkeys(["make", "gmake", "rake", "ninja"], ("-C", "-f")),
    **dict.fromkeys(["mvn", "mvnw"], ("-f", "-pl")),
    **dict.fromkeys(["gradle", "gradlew"], ("-p", "--tests")),
    "just": ("-d", "-f"),
}
GIT_READERS = {"status", "log", "diff", "show", "blame", "grep", "shortlog", "whatchanged"}
GIT_READERS |= {"reflog", "stash", "rev-list", "diff-tree", "diff-index", "diff-files"}

_IN_PLACE = re.compile(r"-[a-zA-Z]*i|--i")  # sed -ni, perl -pi, sed --in-place
_OUTPUT_OPTION = r"-[a-zA-Z]*o|-O|--out[\w-]*"  # its value is the next word
_OUTPUT_WORD = re.compile(r"(?:of=|--out[\w-]*=|-o)(.+)")
_NO_TASK = re.compile(r"-.*|\d+|\w+=.*", re.DOTALL)  # as in `make -j 4 V=1`
_GIT_OPTION_WITH_VALUE = {"-C", "-c", "--git-dir", "--work-tree", "--namespace"}
_SED_ADDRESS = r"(?:\+?\d+|\$|/(?:[^/\\]|\\.)*/)"
_SED_PRINTS = rf"(?:(?:{_SED_ADDRESS}(?:,{_SED_ADDRESS})?)?[pq=](?:; *|$))+"  # 1,5p
# The options with which a program that reads would write, run something or follow links.
_BEYOND_READING = {
    "sort": r"-\w*o|--(o|co|fi)",
    "grep": r"-\w*R|--der",
    "rg": r"-\w*L|--(pre|follow|hostname)",
    "find": r"-(delete|exec|ok|fp|fls)",
    "tree": r"-\w*o",
    "git": r"-\w*O|--(ou(?!tput-ind)|op|ext-|textc)",
    "git grep": r"-[a-zA-Z]*O|--(op|ext-|textc|no-i|no-exc|u|recurse)",  # or search unlisted files
}
_UNIQ_OPTION_WITH_VALUE = r"-[cdDiuz]*[fsw]|--(skip-fields|skip-chars|check-chars)"
# The options with which jq reads only its input, and how many words each takes.
_JQ_FLAGS = (
    r"-[acejnrsCMRS]+|--(tab|slurp|stream|seq|sort-keys|exit-status|(raw|null)-input"
    r"|(raw|join|ascii|compact|color|monochrome)-output)"
)
_JQ_OPTIONS_WITH_VALUES = {"--arg": 2, "--argjson": 2, "--indent": 1}


def operands(arguments: list[str]) -> list[str]:
    """The arguments that are not options."""
    return [word for word in arguments if not word.startswith("-")]


def tasks_in(words: list[str]) -> list[str]:
    """The tasks that a command gives to `make` or its like, which may come after a launcher."""
    for at, program in enumerate(map(os.path.basename, words)):
        if program in TASK_RUNNERS:
            take_a_value = TASK_RUNNERS[program]
            others = [word for before, word in pairwise(words[at:]) if before not in take_a_value]
            return [word for word in others if not _NO_TASK.fullmatch(word)]
    return []


def git_subcommand(arguments: list[str]) -> list[str]:
    """Git's arguments from the subcommand on: `-C . log -p` gives `log -p`."""
    for at, (before, word) in enumerate(pairwise(["", *arguments])):
        if not word.startswith("-") and before not in _GIT_OPTION_WITH_VALUE:
            return arguments[at:]
    return [""]


def written_by(program: str, arguments: list[str], is_folder: Callable[[str], bool]) -> list[str]:
    """The files that a program would change, as far as its arguments show that."""
    names = operands(arguments)
    found = _copies(arguments, is_folder) if program in _COPIERS else []
    in_place = program in ("sed", "perl", "ruby") and any(map(_IN_PLACE.match, arguments))
    if program in _CHANGERS or in_place:
        return found + names
    if program == "uniq":
        return _files_of_uniq(arguments)[1:]
    if program == "xxd":
        return names[1:]
    if program == "git" and git_subcommand(arguments)[0] in ("mv", "restore", "checkout"):
        return names[1:]
    if program in NAMES_ONLY or program.endswith(("grep", "rg")):  # their -o is something else
        return []
    found += [word for before, word in pairwise(arguments) if re.fullmatch(_OUTPUT_OPTION, before)]
    return found + [match[1] for match in map(_OUTPUT_WORD.fullmatch, arguments) if match]


def _copies(arguments: list[str], is_folder: Callable[[str], bool]) -> list[str]:
    """Where `cp` and its like may put things: at the target, or in it if that is a folder."""
    names = operands(arguments)
    targets = [word for before, word in pairwise(arguments) if before == "-t"]
    targets += [word.partition("=")[2] for word in arguments if word.startswith("--target")]
    targets = targets or names[-1:]
    sources = [os.path.basename(name.rstrip("/")) for name in names if name not in targets]
    folders = [target for target in targets if target.endswith("/") or is_folder(target)]
    return targets + [f"{folder}/{source}" for folder in folders for source in sources]


def beyond_reading(program: str, arguments: list[str]) -> list[str]:
    """The arguments with which a command that is known for reading would do more than that."""
    if program == "git":
        subcommand, *arguments = git_subcommand(arguments)
        if subcommand not in GIT_READERS:
            return []
        program = "git grep" if subcommand == "grep" else program
    if program == "sed" and arguments[:1] == ["-n"]:
        scripts = operands(arguments)[:1]
        scripts += [word for before, word in pairwise(arguments) if before == "-e"]
        options = [word for word in arguments if re.match(r"-(?![nEre]$)", word)]
        return options + [script for script in scripts if not re.fullmatch(_SED_PRINTS, script)]
    if program == "uniq":
        return _files_of_uniq(arguments)[1:]
    if program == "xxd":
        return [name for name in operands(arguments) if not name.isdigit()][1:]
    return [word for word in arguments if re.match(_BEYOND_READING.get(program, "(?!)"), word)]


def _files_of_uniq(arguments: list[str]) -> list[str]:
    """Its input, then its output. On macOS, even `-c` is a file if it comes after one."""
    for at, (before, word) in enumerate(pairwise(["", *arguments])):
        if word == "--":
            return arguments[at + 1 :]
        is_value = word.isdigit() and re.fullmatch(_UNIQ_OPTION_WITH_VALUE, before)
        if not is_value and (word == "-" or not word.startswith("-")):
            return arguments[at:]
    return []


def jq_operands(arguments: list[str]) -> list[int] | None:
    """Where jq's filter and then its files are, or None if an option may load something else."""
    places = []
    words = enumerate(arguments)
    for at, word in words:
        if word in _JQ_OPTIONS_WITH_VALUES:
            list(islice(words, _JQ_OPTIONS_WITH_VALUES[word]))
        elif not word.startswith("-"):
            places.append(at)
        elif not re.fullmatch(_JQ_FLAGS, word):
            return None
    return places


def reads_folders(program: str, arguments: list[str]) -> bool:
    """Whether a reader goes through folders. To `jq`, `sort` or `uniq`, -r and -d mean less."""
    if program not in ("grep", "egrep", "fgrep", "diff", "cp"):
        return program == "rg"
    return any(re.match(r"-\w*[rRd]|--(rec|d)", word) for word in arguments)

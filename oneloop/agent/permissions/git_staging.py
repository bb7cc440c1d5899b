"""What `git add` and `git commit` are told to do, and which files they would take in."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from oneloop.agent.base.git import ask_git
from oneloop.agent.permissions.programs import git_subcommand

# The options that matter here, with their letters. Git accepts any start of a long name.
_ADD = {"--force": "f", "--update": "u", "--chmod": "", "--pathspec-from-file": ""}
_COMMIT = {"--all": "a", "--include": "i", "--amend": "", "--no-verify": "n"}
_COMMIT |= {"--untracked-files": "u", "--gpg-sign": "S"}
_COMMIT_VALUES = {"--message": "m", "--file": "F", "--template": "t", "--pathspec-from-file": ""}
_COMMIT_VALUES |= {"--reuse-message": "C", "--reedit-message": "c", "--author": "", "--date": ""}
_COMMIT_VALUES |= {"--cleanup": "", "--fixup": "", "--squash": "", "--trailer": ""}
_OPTIONS = {"add": _ADD, "stage": _ADD, "commit": _COMMIT | _COMMIT_VALUES}
_NEEDS_A_VALUE = {*_COMMIT_VALUES, "--chmod"}
_MAY_HAVE_A_VALUE = {"--untracked-files", "--gpg-sign"}  # attached, as in -uno
_NAMES_A_FILE = {"--file", "--template", "--pathspec-from-file"}
_OVERRIDES = {"--amend", "--no-verify", "--force"}
_LIST_FILES = ["ls-files", "-z", "--full-name"]
_LIST_STAGED = ["diff", "--cached", "--name-only", "-z", "--no-renames", "--no-relative"]
_LIST_STAGED += ["--diff-filter=d"]  # to commit a file's removal takes nothing in


@dataclass(eq=False, repr=False)
class _Command:
    """One `git add` or `git commit`, with each option under its full name."""

    name: str
    options: dict[str, str] = field(default_factory=dict)
    paths: list[str] = field(default_factory=list)


def overrides(arguments: list[str]) -> list[str]:
    """The options that would rewrite a commit, skip its hooks or add an ignored file."""
    return sorted(_OVERRIDES & _parse(arguments).options.keys())


def files_taken(
    folder: Path, arguments: list[str], matters: Callable[[str], bool]
) -> Iterator[Path]:
    """The files that git would stage, commit or read its input from, if their names may matter."""
    command = _parse(arguments)
    if command.name not in _OPTIONS:
        return
    for option, value in pairwise(arguments[: -len(git_subcommand(arguments))]):
        if option == "-C":
            folder /= os.path.expanduser(value)
    yield from (folder / command.options[name] for name in _NAMES_A_FILE & command.options.keys())
    top = ask_git(folder, "rev-parse", "--show-toplevel") if folder.is_dir() else ""
    if top:
        names = _stored(folder, Path(top), command, matters)
        yield from (Path(top, name) for name in names if name and matters(name))


def _stored(
    folder: Path, top: Path, command: _Command, matters: Callable[[str], bool]
) -> Iterator[str]:
    """The names, from the top, of the files whose new text would go into the index or a commit."""
    options, paths = command.options.keys(), command.paths
    unknown = "--pathspec-from-file" in options or any(re.search(r"[$`{]|^~", p) for p in paths)
    scope = ["--", *(paths if paths and not unknown else [":/"])]
    if command.name == "commit":
        staged_scope = [] if "--include" in options else scope
        yield from ask_git(folder, *_LIST_STAGED, *staged_scope).split("\0")
        if not (paths or unknown or "--all" in options):
            return
    elif "--update" not in options:
        ignoring = [] if "--force" in options else ["--exclude-standard"]
        yield from ask_git(folder, *_LIST_FILES, "--others", *ignoring, *scope).split("\0")
    # We compare for ourselves, as `--modified` would run the repository's filters.
    for entry in ask_git(folder, *_LIST_FILES, "--stage", *scope).split("\0"):
        details, _, name = entry.partition("\t")
        if name and matters(name):
            blob = details.split()[1]
            if ask_git(top, "hash-object", "--no-filters", "--", name) != blob:
                yield name


def _parse(arguments: list[str]) -> _Command:
    """Sort git's arguments into options and paths, so that a message is taken for neither."""
    name, *rest = git_subcommand(arguments)
    command = _Command(name)
    words = iter(rest if name in _OPTIONS else [])
    for word in words:
        if word == "--":
            command.paths += words
        elif word.startswith("-"):
            for option, value in _options_in(word, _OPTIONS[name]):
                follows = option in _NEEDS_A_VALUE and not value and "=" not in word
                command.options[option] = next(words, "") if follows else value
        else:
            command.paths.append(word)
    return command


def _options_in(word: str, known: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The known options in a word such as `--amen` or `-anmText`, each with its attached value."""
    if word.startswith("--"):
        start, _, value = word.partition("=")
        yield from [(option, value) for option in known if option.startswith(start)][:1]
        return
    by_letter = {letter: option for option, letter in known.items()}
    for at, letter in enumerate(word):
        option = by_letter.get(letter)
        if option in _NEEDS_A_VALUE | _MAY_HAVE_A_VALUE:
            yield by_letter[letter], word[at + 1 :]
            return
        if option:
            yield option, ""

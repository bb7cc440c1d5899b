"""The files of a project: those that git does not ignore."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.git import ask_git
from oneloop.agent.base.patterns import MAX_BRACE_PATTERNS, expand_braces

if TYPE_CHECKING:
    import pathspec

_WILDCARD = r"[*?\[]"
Ignores = list[tuple[Path, "pathspec.GitIgnoreSpec"]]


def project_names(folder: Path) -> list[str]:
    """The files under a folder, relative to it, less those that git ignores."""
    tracked = ask_git(folder, "ls-files", "-z", "--stage").split("\0")[:-1]
    others = ask_git(folder, "ls-files", "-z", "--others", "--exclude-standard").split("\0")[:-1]
    names = {entry.partition("\t")[2] for entry in tracked}.union(others)
    # Of a submodule, or a repository that is merely inside this one, git lists only the folder.
    inner = {entry.partition("\t")[2] for entry in tracked if entry.startswith("160000")}
    inner.update(name for name in others if name.endswith("/"))
    for name in inner if names else [""]:
        names.update(str(path.relative_to(folder)) for path in walk(folder / name, [], []))
    return sorted(names - inner)


def walk(folder: Path, ignores: Ignores, skipped: list[Path]) -> Iterator[Path]:
    """List a folder for which git has no list, reading the .gitignore files ourselves."""
    import pathspec

    rules = folder / ".gitignore"
    if rules.is_file():
        patterns: list[Any] = []
        for line in rules.read_text("utf-8-sig", "replace").splitlines():
            with suppress(ValueError, re.error):  # git, too, skips a line that makes no sense
                patterns += pathspec.GitIgnoreSpec.from_lines([line]).patterns
        ignores = [*ignores, (folder, pathspec.GitIgnoreSpec(patterns))]
    for path in sorted(folder.glob("*")):
        slash = "/" if path.is_dir() and not path.is_symlink() else ""
        ignored = (spec.match_file(f"{path.relative_to(top)}{slash}") for top, spec in ignores)
        if any(ignored):
            skipped.append(path)
        elif path.name != ".git":
            yield from walk(path, ignores, skipped) if slash else [path]


def ignored_names(folder: Path) -> list[str]:
    """The ignored files under a folder. An ignored folder stands for all that it holds."""
    if ask_git(folder, "rev-parse", "--is-inside-work-tree"):
        flags = ["-z", "--others", "--ignored", "--exclude-standard", "--directory"]
        return [name.rstrip("/") for name in ask_git(folder, "ls-files", *flags).split("\0")[:-1]]
    skipped: list[Path] = []
    list(walk(folder, [], skipped))
    return [str(path.relative_to(folder)) for path in skipped]


def names_in(folder: Path) -> list[str]:
    """The files of a folder that was asked for by name, even if it is ignored or hides itself."""
    if _is_ignored(folder):
        names = sorted(str(path.relative_to(folder)) for path in walk(folder, [], []))
    else:
        names = project_names(folder)
    return _every_name(folder) if set(names) <= {".gitignore", ".gitkeep"} else names


def _is_ignored(folder: Path) -> bool:
    """Whether git would ignore any new file in this folder."""
    ignored = ask_git(folder, "check-ignore", "--no-index", "any name", "any name.x")
    return len(ignored.splitlines()) == 2 and not (folder / ".git").exists()


def _every_name(folder: Path) -> list[str]:
    """All the files under a folder, but for git's own."""
    names = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        names += [os.path.relpath(f"{parent}/{name}", folder) for name in files]
    return sorted(names)


def names_for(top: Path, pattern: str, folder: str = ".") -> list[str]:
    """The names under `top` that a glob matches. It matches what is ignored only by naming it."""
    names = names_in(top)
    named: set[str] = set()
    for each in _patterns(pattern):
        named.update(_named_by(top, each.removeprefix(f"{folder}/"), names))
    return matching_names(sorted(named.union(names)), pattern, folder)


def _named_by(top: Path, pattern: str, listed: list[str]) -> Iterator[str]:
    """The files in the ignored places that a pattern spells out, as `dist/*` and `**/dist/*` do."""
    parts = pattern.strip("/").split("/")
    start = "/".join(takewhile(lambda part: not re.search(_WILDCARD, part), parts))
    if start and _is_real_folder(top / start):
        has_listed = any(name.startswith(f"{start}/") for name in listed)
        if not has_listed or _is_ignored(top / start):
            yield from (f"{start}/{name}" for name in names_in(top / start))
            return
    words = {part for part in parts if not re.search(_WILDCARD, part)}
    for name in ignored_names(top) if words else []:
        if Path(name).name in words:
            inside = _every_name(top / name) if _is_real_folder(top / name) else []
            yield from [f"{name}/{each}" for each in inside] or [name]


def _is_real_folder(path: Path) -> bool:
    """Whether a path names a folder, with no link or `..` on the way, and is not git's own."""
    return os.path.isdir(path) and path.resolve() == path and ".git" not in path.parts


def _patterns(pattern: str) -> list[str]:
    """The patterns that a glob's braces stand for."""
    found = list(islice(expand_braces(pattern), MAX_BRACE_PATTERNS + 1))
    if len(found) > MAX_BRACE_PATTERNS:
        raise ToolError(f"The braces give over {MAX_BRACE_PATTERNS} patterns. Split the search.")
    return found


def matching_names(names: list[str], pattern: str, folder: str = ".") -> list[str]:
    """The names that a glob matches, as they stand or with their folder in front."""
    import pathspec

    spec = pathspec.PathSpec.from_lines("gitignore", _patterns(pattern))
    if folder == ".":
        return list(filter(spec.match_file, names))
    return [name for name in names if spec.match_file(name) or spec.match_file(f"{folder}/{name}")]

"""Markdown files with YAML front matter, as skills, subagents and commands are written."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from oneloop.agent.base.env import user_file
from oneloop.agent.base.files import find_files, read_document
from oneloop.agent.base.messages import Json
from oneloop.agent.base.text import one_line
from oneloop.agent.core.state import Session

MAX_DESCRIPTION_CHARS = 1024
# What a copy from a web page brings: a no-break space and its kin, and characters with no width.
_ODD_SPACE = r"[^\S \n]"
_NO_WIDTH = "\u200b\u2060\ufeff"


class Document(NamedTuple):
    """One such file."""

    path: Path
    fields: Json
    body: str


def markdown_files(session: Session, folders: list[Path], pattern: str) -> Iterator[Document]:
    """Each matching file with its front matter and body."""
    return documents(session, [path for folder in folders for path in find_files(folder, pattern)])


def documents(session: Session, paths: list[Path]) -> Iterator[Document]:
    """Each file with its front matter and body. A broken one is only warned of."""
    for path in paths:
        import yaml

        try:
            yield Document(path, *front_matter(path))
        except (OSError, ValueError, yaml.YAMLError) as error:
            session.warn_once(f"skipped {path}: {one_line(str(error), 200)}")


def definitions(session: Session, folders: list[Path]) -> dict[str, Document]:
    """Markdown files by name, which is `a:b` for a/b.md, or `b` if that is free. The last wins."""
    found = {}
    for folder in folders:
        for each in documents(session, markdown_under(session, folder, is_the_users(folder))):
            found[":".join(each.path.relative_to(folder).with_suffix("").parts)] = each
    return {each.path.stem: each for each in found.values()} | found


def markdown_under(session: Session, folder: Path, may_leave: bool) -> list[Path]:
    """The Markdown files under a folder and the folders that it links to."""
    files = []
    for path in entries_under(folder, None if may_leave else session.root):
        if path.is_dir():
            session.warn_once(f"skipped {path}: it links to a folder outside the project.")
        elif path.suffix.lower() == ".md":
            files.append(path)
    return sorted(files)


def entries_under(folder: Path, within: Path | None) -> Iterator[Path]:
    """The files under a folder, and its links to folders that are not `within`, if given."""
    seen = {os.path.realpath(folder)}  # links can go round in a circle
    for parent, folders, files in os.walk(folder, followlinks=True):
        yield from (Path(parent, name) for name in files)
        for name in sorted(folders):
            path = Path(parent, name)
            real = os.path.realpath(path)
            leaves = within and path.is_symlink() and not Path(real).is_relative_to(within)
            if leaves:
                yield path
            if leaves or real in seen:
                folders.remove(name)
            seen.add(real)


def is_the_users(path: Path) -> bool:
    """Whether a file was found among the user's own, which need no trust."""
    return any(path.is_relative_to(user_file(name)) for name in ("rules", "commands", "skills"))


def short_description(session: Session, path: Path, description: str) -> str:
    """A description as the system prompt lists it. The user is told if that is not all of it."""
    line = " ".join(description.split())
    if len(line) > MAX_DESCRIPTION_CHARS:
        session.warn_once(
            f"{path}: its description is cut to {MAX_DESCRIPTION_CHARS:,} characters."
        )
    return one_line(line, MAX_DESCRIPTION_CHARS)


def front_matter(path: Path) -> tuple[Json, str]:
    """The YAML between the first two `---` lines, and the body. Every value stays a string."""
    import yaml

    if path.resolve().suffix.lower() != ".md":  # a link could pull a key file into the prompt
        raise ValueError("it links to a file that is not Markdown")
    text = read_document(path).lstrip(_NO_WIDTH)
    text = re.sub(r"(?s)\A(?:<!--.*?-->|#[^\n]*|\s)*+(?=---\s+[\w-]+:)", "", text)  # comments above
    match = re.match(r"(?ms)---[^\S\n]*\n(.*?)^---[^\S\n]*$", text)
    if not match:
        if not text or re.match(r"---\s+[\w-]+:", text):
            raise ValueError("it is empty, or its front matter has no closing `---`")
        return {}, text
    head = re.sub(_ODD_SPACE, " ", re.sub(f"[{_NO_WIDTH}]", "", match[1]))
    repaired = re.sub(r"(?m)^([\w-]+): +([^\s>|'\"].*(?:\n[ \t].*)*)", _as_meant, head)
    fields = yaml.load(repaired, yaml.BaseLoader)  # the other loaders read `no` as False
    if not isinstance(fields or {}, dict):
        raise ValueError("its front matter is not a list of `key: value` lines")
    body = text[match.end() :].strip()
    return {key.lower().replace("_", "-"): value for key, value in (fields or {}).items()}, body


def _as_meant(line: re.Match[str]) -> str:
    """Quote a value that is prose to its writer, but not to YAML, as in `Use when: #12 fails`."""
    key, value = line.groups()
    is_prose = key.lower() in ("description", "argument-hint")
    if is_prose or re.match(r"[*@`%]|[^\[{#]+: ", value):
        return f"{key}: {json.dumps(' '.join(value.split()), ensure_ascii=False)}"
    return line[0]

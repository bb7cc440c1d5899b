"""Reading and writing files without losing a byte."""

import fcntl
import hashlib
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.git import ask_git
from oneloop.agent.base.masking import masked
from oneloop.agent.base.process import signals_held
from oneloop.agent.base.renaming import rename_carefully

MAX_FILE_BYTES = 10_000_000  # to edit or search; read_file pages through any size
SNIFF_BYTES = 8192  # a NUL among this many marks a file as binary
STALE_DRAFT_SECONDS = 3600  # no write takes this long, so a killed agent has left it
_DRAFT_NAME = re.compile(r"\.oneloop-[0-9a-f]{16}\.tmp")
IGNORE_ITSELF = "/.gitignore"
# What the agent, ship and the lessons keep in each folder. state_folder hides only these.
OUR_FILES = {
    ".agent": [
        *("/sessions/", "/teammates/", "/outputs/", "/inbox/", "/claims/", "/ship/", "/traces/"),
        "/runner/",
        *("/MEMORY.md", "/cron.json", "/cron_*.json", "/minimal-*.jsonl", "/.lock", "/.*.tmp"),
    ],
    ".tasks": ["/task_*.json", "/.lock", "/.*.tmp"],
    ".worktrees": ["/*/"],
}


def require_text(path: Path) -> None:
    """Refuse what is not a text file, and say what to do instead."""
    if not path.is_file():
        problem = "is a folder or a device" if path.exists() else "does not exist"
        raise ToolError(f"{path} {problem}. Use glob to find files.")
    with path.open("rb") as file:
        if b"\0" in file.read(SNIFF_BYTES):
            raise ToolError(f"{path} is binary, or UTF-16 text. Inspect it with bash.")


def read_exact(path: Path) -> str:
    """A file as text that encodes back to the very same bytes, whatever they were."""
    require_text(path)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ToolError(f"{path} is larger than {MAX_FILE_BYTES:,} bytes. Use bash.")
    return path.read_bytes().decode(errors="surrogateescape")


def write_atomic(
    path: Path, text: str, *, flush: bool = True, expected: bytes | None = None
) -> None:
    """Write beside the file, then swap: a crash or a full disk leaves the old one whole.

    So does a power cut, unless a file that is not worth the wait gets no `flush`. With `expected`,
    the file must still have that fingerprint when it is swapped out.
    """
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise PermissionError(f"{path} is a folder or is read-only.")
    path.parent.mkdir(parents=True, exist_ok=True)
    data = text.encode(errors="surrogateescape")
    _remove_stale_drafts(path.parent)
    draft = path.with_name(f".oneloop-{secrets.token_hex(8)}.tmp")
    try:
        _write_draft(draft, path, data, flush)
        if expected is not None and fingerprint(path) != expected:
            raise _just_changed(path)
        if _swap_would_harm(draft, path):
            _overwrite(path, data, draft)
        elif expected is None or not _swap_if_unchanged(draft, path, expected):
            draft.replace(path)
    except OSError as error:
        raise OSError(f"Cannot save {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


def write_new(path: Path, text: str) -> None:
    """Write a file that does not exist yet. A failure leaves no part of it."""
    data = text.encode(errors="surrogateescape")
    try:
        with path.open("xb") as file:
            file.write(data)
    except OSError as error:
        if not isinstance(error, FileExistsError):
            with suppress(OSError):
                path.unlink()
        raise OSError(f"Cannot save {path}: {error.strerror}.") from error


def _remove_stale_drafts(folder: Path) -> None:
    """Delete the drafts that killed agents have left here."""
    with suppress(OSError):  # another agent is doing the same, and our write need not fail
        for name in filter(_DRAFT_NAME.fullmatch, os.listdir(folder)):
            if time.time() - (folder / name).lstat().st_ctime > STALE_DRAFT_SECONDS:
                (folder / name).unlink()


def _keep(draft: Path) -> Path:
    """Give a draft a name under which nothing clears it away."""
    return draft.rename(draft.with_name(draft.name.replace("oneloop-", "")))


def _just_changed(path: Path, more: str = "") -> ToolError:
    """The refusal of a write that somebody else's has overtaken."""
    return ToolError(f"{path} has just changed. Read it again first.{more}")


def _swap_if_unchanged(draft: Path, path: Path, expected: bytes) -> bool:
    """Swap, then check what came out: an editor takes no lock, so it can save after any check.

    Return False, with nothing done, on a disk that cannot exchange two files.
    """
    ours = fingerprint(draft)
    with signals_held():
        try:
            if not rename_carefully(draft, path, exchange=bool(expected)):
                return False
        except (FileExistsError, FileNotFoundError) as error:
            raise _just_changed(path) from error
        if fingerprint(draft) == expected:
            return True
        theirs = _keep(draft)
        rename_carefully(theirs, path, exchange=True)
        if fingerprint(theirs) != ours:  # saved twice, and both must stay
            raise _just_changed(path, f" Tell the user that another save of it is in {theirs}.")
        theirs.unlink()
        raise _just_changed(path)


def _write_draft(draft: Path, path: Path, data: bytes, flush: bool) -> None:
    """Make a file's successor. It has that file's permissions before it has any text."""
    with draft.open("wb") as file:
        if path.exists():
            shutil.copystat(path, draft)
            os.utime(draft)
        file.write(data)
        file.flush()
        if flush:
            os.fsync(file.fileno())


def _swap_would_harm(draft: Path, path: Path) -> bool:
    """Whether a swap would break a hard link, or change the file's owner or group."""
    if path.is_symlink() or not path.exists():
        return False
    old = path.stat()
    new = draft.stat()
    return old.st_nlink > 1 or (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid)


def _overwrite(path: Path, data: bytes, draft: Path) -> None:
    """Change a file in place. Whatever cuts that short leaves the old text or the draft whole."""
    size = path.stat().st_size
    with signals_held():
        kept = _keep(draft)
        try:
            with path.open("ab") as file:  # grow first, to meet a full disk before any is lost
                file.write(data[size:])
        except OSError:
            os.truncate(path, size)
            kept.unlink()
            raise
        try:
            with path.open("r+b") as file:
                file.write(data)
                file.truncate()
                os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, f"{error.strerror}. The whole text is in {kept}") from error
        kept.unlink()


@contextmanager
def owning(path: Path) -> Iterator[None]:
    """Keep other agents from changing a file. Its folder is locked, as a swap replaces the file."""
    with ExitStack() as cleanup:
        with suppress(OSError):  # there is no such folder yet, or it is on a disk without locks
            folder = os.open(path.parent, os.O_RDONLY | os.O_DIRECTORY)
            cleanup.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield


def fingerprint(path: Path) -> bytes:
    """A few bytes that change when the file does. There are none for a missing file."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return hashlib.sha256(file.read(MAX_FILE_BYTES)).digest() + b"%d" % path.stat().st_size


def read_document(path: Path) -> str:
    """The text of a file that a person wrote for the model, or a ValueError that says why not."""
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"it is not a file of at most {MAX_FILE_BYTES:,} bytes")
    try:
        return masked(path.read_text("utf-8-sig").strip())
    except UnicodeError as error:
        raise ValueError("it is not UTF-8. Save it again as UTF-8") from error


def find_files(folder: Path, pattern: str) -> list[Path]:
    """The files that match a glob in any letter case, as they would on a Mac."""
    first = pattern.lower().partition("/")[0]
    try:
        names = [name.lower() for name in os.listdir(folder)]
    except OSError:
        return []
    if "*" not in first and first not in names:  # as is usual, and a glob is slow to compile
        return []
    any_case = re.sub("[a-z]", lambda found: f"[{found[0]}{found[0].upper()}]", pattern.lower())
    return sorted(folder.glob(any_case))


def state_folder(root: Path, name: str) -> Path:
    """A folder for our own files: made on first use, for its owner alone, and ignored by git."""
    top = root / Path(name).parts[0]
    folder = root / name
    top.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    ours = OUR_FILES[top.name]
    rules = _ignore_rules(top)
    as_a_lesson_writes = rules == "*\n" and not ask_git(top, "ls-files", ".gitignore")
    if not rules or as_a_lesson_writes:
        write_atomic(top / ".gitignore", _lines([IGNORE_ITSELF, *ours]), flush=False)
    elif folder == top or IGNORE_ITSELF in rules.splitlines():
        hide_from_git(top, ours)
    else:
        _hide_beside_the_projects(top, ours)
    return folder


def _hide_beside_the_projects(top: Path, ours: list[str]) -> None:
    """Leave the project's own .gitignore as it is while we can: a folder can hide itself."""
    for path in (path for rule in ours for path in top.glob(rule.strip("/"))):
        if path.is_dir() and not path.is_symlink():
            hide_from_git(path, ["*"])
        else:
            hide_from_git(top, ours)


def hide_from_git(folder: Path, patterns: Sequence[str]) -> None:
    """Add to a folder's .gitignore what it lacks of these. One that we make hides itself too."""
    rules = _ignore_rules(folder)
    in_force = re.split(r"(?m)^!.*", rules)[-1].splitlines()  # a `!` may undo any rule above it
    missing = [each for each in patterns if each not in in_force and "*" not in in_force]
    if missing:
        start = rules.removesuffix("\n") if rules else IGNORE_ITSELF
        write_atomic(folder / ".gitignore", _lines([start, *missing]))


def _ignore_rules(folder: Path) -> str:
    """The text of a folder's .gitignore. If that is a link it has none, as git follows none."""
    path = folder / ".gitignore"
    return read_exact(path) if path.is_file() and not path.is_symlink() else ""


def _lines(lines: list[str]) -> str:
    """A file's text, from its lines."""
    return "".join(f"{line}\n" for line in lines)


def folder_lock(root: Path, folder: str) -> AbstractContextManager[object]:
    """A lock to hold from reading a file to writing it, against other threads and processes."""
    from filelock import FileLock

    return FileLock(state_folder(root, folder) / ".lock", poll_interval=0.005)

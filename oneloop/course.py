"""Where the lessons are, and how to name one."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


class CourseError(Exception):
    """An ordinary mistake. The command line prints the message and exits 1."""


@dataclass(frozen=True, order=True)
class Lesson:
    folder: Path

    @property
    def id(self) -> str:
        """The short name, such as `s03`."""
        return self.folder.name[:3]

    @property
    def number(self) -> int:
        return int(self.id[1:])

    @property
    def code(self) -> Path:
        return self.folder / "code.py"


def lessons(root: Path = ROOT) -> list[Lesson]:
    """Every lesson under `root`, in reading order."""
    return sorted(Lesson(path.parent) for path in root.glob("s[0-9][0-9]_*/code.py"))


def find_lesson(name: str, root: Path = ROOT) -> Lesson:
    """Accept `3`, `s03`, `S03` or `s03_permissions/`."""
    known = lessons(root)
    if match := re.fullmatch(r"s?([0-9]{1,2})(_\w*)?/?", name.strip().lower()):
        for lesson in known:
            if lesson.number == int(match[1]):
                return lesson
    raise CourseError(f"No lesson {name!r}. Choose from: {', '.join(each.id for each in known)}.")

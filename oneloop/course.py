"""Where the lessons are, and how to name one."""

import re
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# The lessons are beside the package in a checkout, and inside it once it is installed.
INSTALLED = (PACKAGE / "lessons").is_dir()
ROOT = PACKAGE / "lessons" if INSTALLED else PACKAGE.parent
_EXTENSIONS = "s17_full_agent/extensions"
# The electives, in reading order. Any other comes after them.
_ELECTIVES = ["planning", "folders", "instructions", "parallel", "rewind", "console"]
_ELECTIVES += ["sandbox", "web", "direct", "judging"]


class CourseError(Exception):
    """An ordinary mistake. The command line prints the message and exits 1."""


@dataclass(frozen=True, order=True)
class Lesson:
    """A lesson in one of the two chains: that of code.py, or that of minimal.py."""

    folder: Path
    minimal: bool = False

    @property
    def id(self) -> str:
        """The short name, such as `s03`."""
        return self.folder.name[:3]

    @property
    def number(self) -> int:
        return int(self.id[1:])

    @property
    def code(self) -> Path:
        """The agent, in this chain."""
        return self.folder / ("minimal.py" if self.minimal else "code.py")

    @property
    def demo(self) -> Path:
        """The script of its demo. minimal.py has its own where it lacks something of code.py's."""
        own = self.folder / "demo-minimal.yaml"
        return own if self.minimal and own.exists() else self.folder / "demo.yaml"

    @property
    def words(self) -> str:
        """As it is named in a command: `s03`, or `s03 --minimal`."""
        return f"{self.id} --minimal" if self.minimal else self.id

    @property
    def flags(self) -> list[str]:
        """What its agent must be given, to have this lesson's mechanism."""
        return []

    @property
    def readme(self) -> Path:
        return self.folder / "README.md"

    @property
    def title(self) -> str:
        """`Permissions` from the heading `# s03: Permissions`, or else from the folder's name."""
        text = read_text(self.readme) if self.readme.exists() else ""
        if heading := re.match(r"\s*# +(?:[sS][0-9]+: *)?(.+)", text):
            return heading[1].strip()
        return self.folder.name[4:].replace("_", " ").capitalize()


class Elective(Lesson):
    """The lesson of an extension. Its folder is beside the extension's file, and has its name."""

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def base(self) -> Lesson:
        """The lesson whose agent it extends."""
        return Lesson(self.folder.parent.parent)

    @property
    def number(self) -> int:
        return self.base.number

    @property
    def code(self) -> Path:
        return self.base.code

    @property
    def extension(self) -> Path:
        return self.folder.with_suffix(".py")

    @property
    def flags(self) -> list[str]:
        switch = ["--sandbox"] if self.id == "sandbox" else []  # the others act once loaded
        return ["--extension", self.id, *switch] if self.extension.exists() else []


def read_text(path: Path) -> str:
    """A file of the course, without whatever byte order mark or line endings an editor gave it."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CourseError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def lessons(root: Path = ROOT, minimal: bool = False) -> list[Lesson]:
    """Every lesson under `root`, in reading order."""
    every = (Lesson(path.parent, minimal) for path in root.glob("s[0-9][0-9]_*/code.py"))
    return sorted(lesson for lesson in every if lesson.code.exists())


def electives(root: Path = ROOT) -> list[Elective]:
    """Every elective under `root`, in reading order."""
    found = {path.parent.name: path.parent for path in root.glob(f"{_EXTENSIONS}/*/README.md")}
    names = dict.fromkeys([*_ELECTIVES, *sorted(found)])
    return [Elective(found[name]) for name in names if name in found]


def _find_either(name: str, minimal: bool = False) -> Lesson:
    """A lesson, or an elective."""
    known = {each.id: each for each in electives()}
    wanted = name.strip().lower()
    if wanted in known and minimal:
        raise CourseError(f"{wanted} extends code.py, and has no minimal.py.")
    try:
        return known.get(wanted) or find_lesson(name, minimal=minimal)
    except CourseError as error:
        raise CourseError(f"{error} Or an elective: {', '.join(known)}.") from None


def find_lesson(name: str, root: Path = ROOT, minimal: bool = False) -> Lesson:
    """Accept `3`, `s03`, `S03` or `s03_permissions/`."""
    known = lessons(root, minimal)
    if match := re.fullmatch(r"s?([0-9]{1,2})(_\w*)?/?", name.strip().lower()):
        for lesson in known:
            if lesson.number == int(match[1]):
                return lesson
    raise CourseError(f"No lesson {name!r}. Choose from: {', '.join(each.id for each in known)}.")

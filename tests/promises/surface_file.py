"""The records in tests/fixtures/surface/. CONTRIBUTING.md explains their lines."""

import re
from collections import defaultdict
from pathlib import Path

RECORDS = Path(__file__).resolve().parents[1] / "fixtures" / "surface"
HEADER = "# PLACE KIND NAME DETAIL. Written by tests/promises/surface_record.py: do not edit.\n"
NO_SUBCOMMAND = "-"
LESSON = re.compile(r"s\d\d")


def path_of(place, root):
    """The file of a lesson, as `s03`, or one that stands beside a lesson, as `ship.py`."""
    pattern = f"{place}_*/code.py" if LESSON.fullmatch(place) else f"s[0-9][0-9]_*/{place}"
    for path in root.glob(pattern):
        return path
    raise FileNotFoundError(f"{root} has no {pattern}")


def released():
    """The entries of every record, by place."""
    texts = [path.read_text("utf-8") for path in sorted(RECORDS.glob("*.txt"))]
    return from_text("".join(texts))


def from_text(text):
    surface = defaultdict(set)
    for line in text.splitlines():
        if line and not line.startswith("#"):
            places, entry = line.split(" ", 1)
            for place in expand(places):
                surface[place].add(entry)
    return dict(surface)


def expand(places):
    span = re.fullmatch(r"s(\d\d)-s(\d\d)", places)
    if not span:
        return [places]
    return [f"s{number:02}" for number in range(int(span[1]), int(span[2]) + 1)]


def to_text(surface):
    """The lessons come first, with an entry written once for each run of lessons that has it."""
    lessons_with = defaultdict(list)
    other_lines = []
    for place in sorted(surface):
        for entry in sorted(surface[place], key=by_name):
            if LESSON.fullmatch(place):
                lessons_with[entry].append(int(place[1:]))
            else:
                other_lines.append(f"{place} {entry}\n")
    in_order = sorted(lessons_with, key=lambda each: (by_name(each)[:2], lessons_with[each], each))
    lines = [f"{span} {entry}\n" for entry in in_order for span in spans(lessons_with[entry])]
    return "".join([HEADER, *lines, *other_lines])


def by_name(entry):
    """The command line, then the tools, then Python, with a class's members beside it."""
    kind, name, *_ = entry.split()
    section = {"command": 0, "flag": 0, "tool": 1, "input": 1}.get(kind, 2)
    return section, name, entry


def spans(numbers):
    firsts = [number for number in numbers if number - 1 not in numbers]
    lasts = [number for number in numbers if number + 1 not in numbers]
    for first, last in zip(firsts, lasts, strict=True):
        yield f"s{first:02}" if first == last else f"s{first:02}-s{last:02}"

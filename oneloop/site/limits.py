"""Rewrites the values in docs/limits.md from the code: `python -m oneloop.site.limits`.

An entry ends in its source, as in "(s01, `MAX_RESULT_CHARS`)": a lesson, `ship.py` or an extension,
and a top-level name or a setting there. The entry's bold numbers and its lesson are rewritten.
"""

import ast
import re
import sys
from functools import cache
from pathlib import Path

from oneloop.course import ROOT, CourseError, lessons, read_text
from oneloop.site.declarations import definitions, syntax_of

PAGE = Path("docs", "limits.md")
ENTRY = re.compile(r"(?ms)^(?P<text>- (?:(?!^- ).)*?)\((?P<origin>[\w.]+),\s+`(?P<name>\w+)`\)")
_BOLD_NUMBER = re.compile(r"(?<=[\s(]\*\*)\d+(?:[,.]\d+)*")
_NUMBER = r"(\d+(?:\.\d+)?)"
# Where a number has no name of its own: the code around it, as `ast.unparse` writes it, with # in
# its place. There is one for each bold number of the entry, in the same order.
_LITERALS = {
    "Client": ["connect=#"],
    "Hook": ["Field(default=#, gt=0)"],
    "KEEP_SECONDS": ["# * 24 * 3600"],
    "PAGE_CHARS": ["MAX_RESULT_CHARS - #"],
    "State": ["max_iterations: int = #"],
    "TaskId": ["{1,#}"],
    "Todo": ["max_length=#"],
    "_Query": ["start + #]"],
    "_as_our_hook": ["else #)", "(# if event == 'UserPromptSubmit'"],
    "_folders": ["len(folders) > #"],
    "_invocations": ["words[:#]"],
    "_matching": ["expand_braces(pattern), #)"],
    "_mentioned": ["split(' ')[:#]"],
    "_nearest_match": ["bare[:#]"],
    "_past_options": ["arguments[:#]"],
    "_scripts_in": ["depth: int=#"],
    "assemble_tool_pool": ["description or '', #)"],
    "briefing": ["open[:#]", "clip(text, #)"],
    "clip": ["limit: int=#"],
    "completions": ["][:#]"],
    "end_team": ["monotonic() + #"],
    "explain": ["message, #)"],
    "git": ["wait_for(shell, #"],
    "grep": ["le=#"],
    "listing": ["limit: int=#", "split()), #)"],
    "micro_compact": ["['content'])) > #"],
    "notification": ["clip(text, #)"],
    "one_line": ["width: int=#"],
    "read_file": ["limit: Positive=#"],
    "register_mcp_tool": ["len(name) > #"],
    "remember": ["max_length=#"],
    "requests_to_keep": ["[-#:]", "clip(text, #)"],
    "require_text": ["read(#)"],
    "run_subagent": ["refused[-#:]"],
    "show_diff": ["lines[:#]", "line[:#]"],
    "slash_resume": ["root)[:#]"],
    "spawn_teammate": ["{0,#}"],
    "start_session": ["max_workers=#"],
    "summarise": ["clip(plain(block), #)"],
    "todo_write": ["max_length=#"],
    "worktree_path": ["{0,#}"],
}


def rewritten(page: str, root: Path = ROOT) -> str:
    """The page with the numbers and the lessons that the code under `root` has."""
    return ENTRY.sub(lambda entry: _rewritten_entry(entry, root), page)


def _rewritten_entry(entry: re.Match[str], root: Path) -> str:
    text, name = entry["text"], entry["name"]
    history = files_of(entry["origin"], root)
    origin, file = history.popitem()
    values = _values(file, name)
    wanted = len(_BOLD_NUMBER.findall(text))
    if not values or len(values) != wanted:
        raise CourseError(
            f"{PAGE} has {wanted} bold number(s) for `{name}`, and {len(values)} were found in "
            f"{file}. Correct the entry, or _LITERALS in oneloop/site/limits.py."
        )
    for lesson, earlier in reversed(history.items()):
        if _values(earlier, name) != values:
            break
        origin = lesson
    numbers = iter(values)
    text = _BOLD_NUMBER.sub(lambda _: f"{next(numbers):,}".removesuffix(".0"), text)
    return f"{text}({origin}, `{name}`)"


def files_of(origin: str, root: Path) -> dict[str, Path]:
    """The files in which an entry's limit can be, by their names on the page, the newest last."""
    course = lessons(root)
    if re.fullmatch(r"s\d\d", origin):
        return {lesson.id: lesson.code for lesson in course}
    file = course[-1].folder / (origin if origin == "ship.py" else f"extensions/{origin}.py")
    if not file.exists():
        raise CourseError(f"{PAGE} names {origin}, which is no lesson or extension, nor ship.py.")
    return {origin: file}


def _values(file: Path, name: str) -> list[float]:
    """The numbers that `name` gives, or none if any of them is missing or ambiguous."""
    node = named_in(file).get(name)
    if node is None:
        return []
    if isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        return [float(node.value)]
    code = ast.unparse(node)
    patterns = [_NUMBER.join(map(re.escape, each.split("#"))) for each in _LITERALS.get(name, [])]
    found = [set(re.findall(pattern, code)) for pattern in patterns]
    return [float(each.pop()) for each in found] if all(len(each) == 1 for each in found) else []


@cache
def named_in(file: Path) -> dict[str, ast.AST]:
    """Each top-level name and each numeric setting, and the syntax that gives its value."""
    settings = re.findall(r'number_setting\("(\w+)", ([\d_.]+)\)', read_text(file))
    defaults = {name: ast.parse(default, mode="eval").body for name, default in settings}
    return definitions(syntax_of(file)) | defaults


if __name__ == "__main__":
    try:
        (ROOT / PAGE).write_text(rewritten(read_text(ROOT / PAGE)), encoding="utf-8")
    except CourseError as error:
        sys.exit(f"Error: {error}")

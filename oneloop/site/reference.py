"""The page of tools and flags. It is read from the lessons' code, without running it."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from oneloop.course import CourseError, Lesson
from oneloop.diff import source
from oneloop.site.markup import plain


@dataclass(frozen=True)
class Entry:
    name: str
    description: str
    details: list[str]  # a tool's inputs, or a flag's choices
    optional: frozenset[str] = frozenset()


def tools_in(tree: ast.Module) -> Iterator[Entry]:
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and any(map(_declares_a_tool, node.decorator_list)):
            inputs = [each.arg for each in node.args.args[1:]]  # The first is the agent.
            optional = frozenset(inputs[len(inputs) - len(node.args.defaults) :])
            yield Entry(node.name, ast.get_docstring(node) or "", inputs, optional)
    for value in constants(tree).values():  # The first lesson writes its schema out.
        if isinstance(value, dict) and "input_schema" in value:
            inputs = list(value["input_schema"]["properties"])
            yield Entry(value["name"], value["description"], inputs)


def _declares_a_tool(decorator: ast.expr) -> bool:
    """Whether this is `@tool`, bare or with traits as in `@tool(harmless=True)`."""
    return ast.unparse(decorator).partition("(")[0] == "tool"


def flags_in(tree: ast.Module) -> Iterator[Entry]:
    known = constants(tree)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        given = {each.arg: each.value for each in call.keywords}
        names = [str(each.value) for each in call.args if isinstance(each, ast.Constant)]
        if names and isinstance(text := given.get("help"), ast.Constant):
            value = given.get("metavar")
            name = ", ".join(names) + (
                f" {value.value!s}" if isinstance(value, ast.Constant) else ""
            )
            choices = known.get(ast.unparse(given["choices"])) if "choices" in given else None
            listed = list(choices) if isinstance(choices, tuple | list | dict) else []
            yield Entry(name, str(text.value), listed)


def constants(tree: ast.Module) -> dict[str, object]:
    found = {}
    for node in (each for each in ast.walk(tree) if isinstance(each, ast.Assign)):
        pairs = [(node.targets[0], node.value)]
        if isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple):
            pairs = list(zip(node.targets[0].elts, node.value.elts, strict=False))
        for target, value in pairs:
            with suppress(ValueError, TypeError):  # Most values are computed, and are not wanted.
                literal = ast.literal_eval(value)
                found[ast.unparse(target)] = literal
    return found


def table(headings: str, entries: dict[Lesson, list[Entry]]) -> str:
    """What the last lesson has, each with the lesson that brought it."""
    first: dict[tuple[str, str], Lesson] = {}
    for lesson, found in entries.items():
        for entry in found:
            for detail in ["", *entry.details]:
                first.setdefault((entry.name, detail), lesson)
    rows = [headings, "|---|---|---|---|"]
    for entry in sorted(entries[max(entries)], key=lambda each: first[each.name, ""]):
        since, details = first[entry.name, ""], []
        for detail in entry.details:
            brought = first[entry.name, detail]
            mark = "?" if detail in entry.optional else ""
            details.append(f"`{detail}{mark}`" + (f" ({link(brought)})" if brought > since else ""))
        description = plain(" ".join(entry.description.split()))
        rows.append(f"| `{entry.name}` | {link(since)} | {', '.join(details)} | {description} |")
    return "\n".join(rows)


def link(lesson: Lesson) -> str:
    return f"[{lesson.id}]({lesson.folder.name}/README.md)"


def parsed(lesson: Lesson) -> ast.Module:
    try:
        return ast.parse(source(lesson))
    except SyntaxError as error:
        raise CourseError(f"{lesson.code}, line {error.lineno}: {error.msg}") from None


def reference_page(course: list[Lesson]) -> str:
    trees = {lesson: parsed(lesson) for lesson in course}
    tools = {lesson: list(tools_in(tree)) for lesson, tree in trees.items()}
    flags = {lesson: list(flags_in(tree)) for lesson, tree in trees.items()}
    return (
        "# Tools and flags\n\n"
        f"What the finished agent, {link(course[-1])}, has, and the lesson that brings each. "
        "This page is generated from the lessons' code.\n\n"
        "## Tools\n\n"
        "An input that ends in `?` is optional. MCP servers add tools of their own.\n\n"
        f"{table('| Tool | From | Inputs | What the model is told |', tools)}\n\n"
        "## Flags\n\n"
        f"{table('| Argument | From | Choices | Meaning |', flags)}\n"
    )

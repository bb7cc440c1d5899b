"""The tools and flags that a file declares, read from its syntax without running it."""

import ast
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oneloop.course import CourseError, read_text

_JSON_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_SWITCHES = {"store_true", "store_false", "store_const", "append_const", "count"}
_SHAPES = {"?": "[{0}]", "+": "{0} [{0} ...]", "*": "[{0} ...]"}  # by argparse's `nargs`


@dataclass(frozen=True)
class Entry:
    name: str  # a flag's has all its spellings and its value, as in `-r, --resume [ID]`
    description: str
    details: list[str]  # a tool's inputs, or a flag's choices
    optional: frozenset[str] = frozenset()
    types: dict[str, str] = field(default_factory=dict)  # of each input, in Markdown
    defaults: dict[str, str] = field(default_factory=dict)  # by input, as JSON; a flag's, by `key`

    @property
    def key(self) -> str:
        """One word for it, which stays when a later lesson changes the value that it takes."""
        words = self.name.replace(",", "").split()
        return next((word for word in words if word.startswith("--")), words[0]).lstrip("-")


def syntax_of(file: Path) -> ast.Module:
    try:
        return ast.parse(read_text(file))
    except SyntaxError as error:
        raise CourseError(f"{file}, line {error.lineno}: {error.msg}") from None


def tools_in(tree: ast.Module) -> Iterator[Entry]:
    named = definitions(tree)
    late = _registered_in(named["setup"]) if "setup" in named else set()
    for node in tree.body:
        match node:
            case ast.FunctionDef() if node.name in late or any(map(_is_tool, node.decorator_list)):
                yield _tool(node, named)
    for value in _literals(named.items()).values():  # The first lesson writes its schema out.
        if isinstance(value, dict) and "input_schema" in value:
            inputs = value["input_schema"]["properties"]
            types = {name: schema.get("type", "any") for name, schema in inputs.items()}
            yield Entry(value["name"], value["description"], list(inputs), types=types)


def _is_tool(decorator: ast.expr) -> bool:
    """Whether this is `tool`, bare or with traits as in `tool(harmless=True)`."""
    name = decorator.func if isinstance(decorator, ast.Call) else decorator
    return isinstance(name, ast.Name) and name.id == "tool"


def _registered_in(setup: ast.AST) -> set[str]:
    """An extension that replaces a tool only sometimes writes `tool(...)(bash)`."""
    calls = (node for node in ast.walk(setup) if isinstance(node, ast.Call) and _is_tool(node.func))
    return {ast.unparse(argument) for call in calls for argument in call.args}


def _tool(function: ast.FunctionDef, named: dict[str, ast.AST]) -> Entry:
    inputs = function.args.args[1:]  # The first is the agent.
    names = [each.arg for each in inputs]
    optional = dict(zip(reversed(names), reversed(function.args.defaults), strict=False))
    return Entry(
        function.name,
        ast.get_docstring(function) or "",
        names,
        frozenset(optional),
        types={each.arg: _type(each.annotation, named) for each in inputs},
        defaults={name: _as_json(value, named) for name, value in optional.items()},
    )


def _as_json(value: ast.AST, named: dict[str, ast.AST]) -> str:
    value = named.get(ast.unparse(value), value)
    return json.dumps(value.value) if isinstance(value, ast.Constant) else ast.unparse(value)


def _type(node: ast.AST | None, named: dict[str, ast.AST]) -> str:
    """An annotation in the words of JSON Schema, which is how the model sees it."""
    match node:
        case None:
            return "any"
        case ast.Constant(None):
            return "null"
        case ast.Name(name) if name in named:
            return _type(named[name], named)
        case ast.BinOp(left, ast.BitOr(), right):
            return f"{_type(left, named)} or {_type(right, named)}"
        case ast.Subscript(ast.Name("Annotated"), ast.Tuple([inner, *_])):
            return _type(inner, named)
        case ast.Subscript(ast.Name("list"), item):
            return f"array of {_type(item, named)}"
        case ast.Subscript(ast.Name("Literal"), ast.Tuple(choices)):
            return " or ".join(f"`{_as_json(each, named)}`" for each in choices)
        case ast.ClassDef(body=body):
            fields = (each for each in body if isinstance(each, ast.AnnAssign))
            parts = (f"`{ast.unparse(f.target)}`: {_type(f.annotation, named)}" for f in fields)
            return f"object ({'; '.join(parts)})"
    written = ast.unparse(node)
    return _JSON_TYPES.get(written, f"`{written}`")


def flags_in(tree: ast.Module) -> Iterator[Entry]:
    everywhere = _literals(definitions(tree).items())
    for statement in tree.body:
        calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
        for call in filter(_adds_a_flag, calls):
            known = everywhere | constants(ast.Module([statement], []))  # A local name wins.
            yield _flag([ast.literal_eval(each) for each in call.args], _keywords(call, known))


def _adds_a_flag(call: ast.Call) -> bool:
    has_help = any(each.arg == "help" for each in call.keywords)
    return has_help and bool(call.args) and all(isinstance(a, ast.Constant) for a in call.args)


def _keywords(call: ast.Call, known: dict[str, Any]) -> dict[str, Any]:
    """The keyword arguments whose values are written out, here or under a name."""
    found: dict[str, Any] = {}
    for each in call.keywords:
        try:
            value = ast.literal_eval(each.value)
        except ValueError:
            value = known.get(ast.unparse(each.value))
        if value is not None:
            found |= {each.arg: value} if each.arg else value
    return found


def _flag(spellings: list[str], given: dict[str, Any]) -> Entry:
    name = f"{', '.join(spellings)} {_value_of(spellings, given)}".strip()
    flag = Entry(name, given.get("help", ""), list(given.get("choices", ())))
    if given.get("default"):
        flag.defaults[flag.key] = str(given["default"])
    return flag


def _value_of(spellings: list[str], given: dict[str, Any]) -> str:
    """What follows the flag, as in `--help`. But choices get a name, as they are listed apart."""
    if not spellings[0].startswith("-") or given.get("action") in _SWITCHES:
        return ""
    words = given.get("dest", max(spellings, key=len)).lstrip("-").replace("-", "_").upper()
    name = words.rpartition("_")[2] if "choices" in given else words
    return _SHAPES.get(given.get("nargs", ""), "{0}").format(given.get("metavar", name))


def constants(tree: ast.Module) -> dict[str, object]:
    return _literals(pair for node in ast.walk(tree) for pair in _assigned(node))


def _literals(assignments: Iterable[tuple[str, ast.AST]]) -> dict[str, object]:
    found = {}
    for name, value in assignments:
        with suppress(ValueError, TypeError):  # Most values are computed, and are not wanted.
            found[name] = ast.literal_eval(value)
    return found


def definitions(tree: ast.Module) -> dict[str, ast.AST]:
    """Each top-level name, and the syntax that gives its value."""
    found: dict[str, ast.AST] = {}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = node
        found.update(_assigned(node))
    return found


def _assigned(node: ast.AST) -> list[tuple[str, ast.expr]]:
    match node:
        case ast.Assign([ast.Tuple(targets), *_], ast.Tuple(values)):
            return list(zip(map(ast.unparse, targets), values, strict=False))
        case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
            return [(ast.unparse(target), value)]
    return []

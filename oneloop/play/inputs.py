"""The inputs of a tool call, from `path=a.py limit=5` to the JSON that the schema asks for."""

import difflib
import json
import re
from collections.abc import Iterable
from typing import Any, NoReturn

from oneloop.api.prompt import Json, canonical

NAME = re.compile(r"([\w-]+)=")
# shlex has no escape for a newline, so a value is read here, a piece at a time.
PIECE = re.compile(
    r"""'(?P<single>[^']*)' | "(?P<double>(?:\\.|[^"\\])*)"
    | \\(?P<escaped>.) | (?P<plain>[^\s'"\\]+)""",
    re.VERBOSE,
)
ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}
KINDS: dict[str, tuple[tuple[type, ...], str]] = {
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
    "array": ((list,), """a JSON list in single quotes, such as '["a", "b"]'"""),
    "object": ((dict,), """a JSON object in single quotes, such as '{"a": 1}'"""),
}


class Mistake(Exception):
    """A line that cannot be played. The message says what to type instead."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def inputs_of(tool: Json) -> Json:
    return dict(tool.get("input_schema", {}).get("properties", {}))


def required_of(tool: Json) -> list[str]:
    return list(tool.get("input_schema", {}).get("required", []))


def signature(tool: Json) -> str:
    """Such as `read_file(path, offset?, limit?)`."""
    names = [name if name in required_of(tool) else f"{name}?" for name in inputs_of(tool)]
    return f"{tool['name']}({', '.join(names)})"


def read_inputs(tool: Json, text: str, forced: bool) -> Json:
    """The inputs in what follows a tool's name. Unless forced, they must fit its schema."""
    try:
        given = _texts(tool, text, forced)
        if not forced:
            _check_names(tool, given)
        schemas = inputs_of(tool)
        return {name: _convert(name, given[name], schemas.get(name), forced) for name in given}
    except Mistake as mistake:
        usage = f" The tool is {signature(tool)}." if "input_schema" in tool else ""
        raise Mistake(f"{mistake}{usage}") from None


def _texts(tool: Json, text: str, forced: bool) -> dict[str, str]:
    first = NAME.match(text)
    named = first is not None and (forced or first[1] in inputs_of(tool))
    required = required_of(tool)
    if text and len(required) == 1 and not named:
        return {required[0]: text}
    given: dict[str, str] = {}
    while text:
        name = NAME.match(text)
        if not name:
            word = text.split()[0]
            raise Mistake(f"Expected NAME=VALUE at {word!r}. Put quotes round a value with spaces.")
        if name[1] in given:
            raise Mistake(f"{name[1]} is given twice.")
        given[name[1]], text = _take_value(text[name.end() :])
    return given


def _take_value(text: str) -> tuple[str, str]:
    """The value at the start of the text, and what is left after it."""
    value = ""
    while text and not text[0].isspace():
        piece = PIECE.match(text)
        if not piece:
            raise Mistake(f"The {text[0]} is never closed.")
        if piece["double"] is not None:
            value += re.sub(
                r"\\(.)", lambda found: ESCAPES.get(found[1], found[0]), piece["double"]
            )
        else:
            value += piece["single"] or piece["escaped"] or piece["plain"] or ""
        text = text[piece.end() :]
    return value, text.lstrip()


def _check_names(tool: Json, given: dict[str, str]) -> None:
    known = inputs_of(tool)
    for name in given:
        if name not in known:
            raise Mistake(f"There is no input named {name}.{suggestion(name, known)}")
    missing = [name for name in required_of(tool) if name not in given]
    if missing:
        raise Mistake(f"This call needs {' and '.join(missing)}.")


def _convert(name: str, text: str, schema: Any, forced: bool) -> Any:
    kinds = _kinds(schema)
    if "string" in kinds:
        return text
    try:
        value = json.loads(text, parse_constant=_refuse)
        canonical(value).encode()  # half of a surrogate pair is JSON, but cannot be sent
    except (ValueError, RecursionError):
        value = text
    wanted = [KINDS[kind] for kind in kinds if kind in KINDS]
    fits = any(type(value) in types for types, _ in wanted) or (value is None and "null" in kinds)
    if wanted and not fits and not forced:
        raise Mistake(f"{name} must be {' or '.join(words for _, words in wanted)}.")
    return value


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def _kinds(schema: Any) -> list[str]:
    """The JSON types that a schema allows. With none, any value will do."""
    if not isinstance(schema, dict):
        return []
    own = schema.get("type", [])
    kinds = [own] if isinstance(own, str) else list(own)
    for option in schema.get("anyOf", []):
        kinds += _kinds(option)
    return kinds

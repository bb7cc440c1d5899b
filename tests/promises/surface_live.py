"""What a loaded module offers: its fields, its tools and its command line.

The recorder and the checker both look through these functions, so they see the same things.
"""

import argparse
import dis
import inspect
import re
import sys
import types
from contextlib import contextmanager, nullcontext
from inspect import Parameter, Signature
from itertools import pairwise
from typing import Protocol
from unittest import mock

OPTIONAL = ...  # stands for any default: a default's value is not recorded


@contextmanager
def loaded(path):
    """A standalone file, such as a code.py, as a module."""
    module = types.ModuleType("surface_of_a_file")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where dataclasses and pydantic look up annotations
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        yield module
    finally:
        del sys.modules[module.__name__]


def make_targets(makefile):
    return re.findall(r"^([a-z][\w-]*):(?!=)", makefile.read_text("utf-8"), re.MULTILINE)


def signature_of(thing):
    if getattr(thing, "__pydantic_complete__", True) is False:
        thing.model_rebuild()  # until its first use, a deferred model claims to take anything
    try:
        return inspect.signature(thing)
    except ValueError:  # a class, such as an exception, whose constructor is built in
        return Signature([Parameter("args", Parameter.VAR_POSITIONAL)])


def declared_fields(cls):
    """The fields of a dataclass, a pydantic model or a protocol, which are not in the class."""
    if Protocol in cls.__bases__:
        return set(inspect.get_annotations(cls))
    return {*getattr(cls, "__dataclass_fields__", ()), *getattr(cls, "model_fields", ())}


def assigned_fields(cls):
    """Each name that a method of this very class assigns as `self.name = ...`."""
    found = set()
    for method in filter(inspect.isfunction, vars(cls).values()):
        for load, store in pairwise(dis.get_instructions(inspect.unwrap(method))):
            # From Python 3.13, one instruction can load two variables.
            variables = load.argval if isinstance(load.argval, tuple) else (load.argval,)
            if store.opname == "STORE_ATTR" and variables[-1] == "self":
                found.add(store.argval)
    return found


# ── Tools ────────────────────────────────────────────────────────────────────────────────────────


def tool_schemas(module):
    """The schema of each tool and of all within it, by a path such as `todo_write.todos[]`."""
    tools = [module.BASH] if hasattr(module, "BASH") else []  # s01 has one tool and no list
    for tool in getattr(module, "TOOLS", tools):
        schema = tool["input_schema"]
        yield from schemas_within(tool["name"], schema, schema.get("$defs", {}))


def schemas_within(path, schema, definitions):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    for choice in schema.get("anyOf", []):
        yield from schemas_within(path, choice, definitions)
    if "type" in schema:
        yield path, schema
    if "items" in schema:
        yield from schemas_within(f"{path}[]", schema["items"], definitions)
    for name, inner in schema.get("properties", {}).items():
        yield from schemas_within(f"{path}.{name}", inner, definitions)


def input_signature(schema):
    required = schema.get("required", [])
    defaults = {
        name: Parameter.empty if name in required else OPTIONAL
        for name in schema.get("properties", {})
    }
    return Signature(
        [Parameter(name, Parameter.KEYWORD_ONLY, default=defaults[name]) for name in defaults]
    )


# ── The command line ─────────────────────────────────────────────────────────────────────────────


class Parsing(BaseException):
    """Stops `main` as it starts to parse. It holds the parser and the words that it was given."""


def stop_at_parser(
    parser, args=None, namespace=None, parse=argparse.ArgumentParser.parse_known_args
):
    if not parser.add_help:  # it only looks ahead, as s17 does for --extension
        return parse(parser, args, namespace)
    raise Parsing(parser, args)


def parser_of(module, subcommand=""):
    """The parser that `main` uses for this subcommand, or None if it has no such subcommand."""
    guard = nullcontext()
    if hasattr(module, "guard"):  # `ship.py guard` takes no arguments, and has no parser
        no_arguments = Parsing(argparse.ArgumentParser(add_help=False), [])
        guard = mock.patch.object(module, "guard", side_effect=no_arguments)
    with guard, mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop_at_parser):
        try:
            module.main(subcommand.split())
        except Parsing as stop:
            parser, words = stop.args
            # ship.py takes the subcommand off the line itself.
            return subparsers(parser).get(subcommand) if words else parser
    return None


def subparsers(parser):
    for action in parser._actions:
        if action.nargs == argparse.PARSER:
            return action.choices
    return {}


def positionals(parser):
    actions = [action for action in parser._actions if not action.option_strings]
    return [action for action in actions if action.nargs != argparse.PARSER]


def flags(parser):
    return [action for action in parser._actions if action.option_strings]


def command_signature(parser):
    """The positional arguments in their order, and any flag that cannot be left out."""
    parameters = []
    for action in positionals(parser):
        if action.nargs in ("*", argparse.REMAINDER):
            parameters.append(Parameter(action.dest, Parameter.VAR_POSITIONAL))
        else:
            default = Parameter.empty if action.required else OPTIONAL
            parameters.append(
                Parameter(action.dest, Parameter.POSITIONAL_OR_KEYWORD, default=default)
            )
    required = [action.dest for action in flags(parser) if action.required]
    return Signature(parameters + [Parameter(name, Parameter.KEYWORD_ONLY) for name in required])


def sample_values(action):
    """Lists of words that may follow a flag. `1` serves as a number, a name and a path alike."""
    if action.choices:
        return [[str(choice)] for choice in action.choices]
    counts = {None: [1], "?": [0, 1], "*": [0, 2], "+": [1, 2], argparse.REMAINDER: [0]}
    return [["1"] * count for count in counts.get(action.nargs, [action.nargs])]

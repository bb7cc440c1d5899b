"""Record a release's public surface: python tests/promises/surface_record.py CHECKOUT

CHECKOUT is a clean clone at the release. What no earlier record holds is written to
tests/fixtures/surface/COMMIT.txt.
"""

import argparse
import importlib
import inspect
import pkgutil
import subprocess
import symtable
import sys
from pathlib import Path

import surface_file
import surface_live as live

SHIP_SUBCOMMANDS = ["start", "stop", "guard"]  # argparse does not know them


def written(signature):
    """Without annotations, and with `...` for each default."""
    parameters = [
        each.replace(
            annotation=each.empty, default=each.empty if each.default is each.empty else ...
        )
        for each in signature.parameters.values()
    ]
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")


def is_public(name):
    return not name.startswith("_")


def defined_in(scope):
    """The names that the source assigns or defines, as opposed to those that it imports."""
    return {symbol.get_name() for symbol in scope.get_symbols() if symbol.is_assigned()}


def function_entry(name, function):
    kind = "coroutine" if inspect.iscoroutinefunction(function) else "function"
    return f"{kind} {name} {written(live.signature_of(function))}"


def class_entries(name, cls, scope):
    yield f"class {name} {written(live.signature_of(cls))}"
    for base in cls.__bases__:
        if base is not object and is_public(base.__name__):
            yield f"base {name} {base.__name__}"
    fields = live.declared_fields(cls)
    for member in defined_in(scope) | live.assigned_fields(cls):
        value = None if member in fields else getattr(cls, member, None)
        if inspect.isfunction(value) or inspect.ismethod(value):
            special = member.endswith("__") and member not in ("__init__", "__post_init__")
            if is_public(member) or special:
                yield function_entry(f"{name}.{member}", value)
        elif is_public(member):
            yield f"field {name}.{member}"


def python_entries(module):
    source = symtable.symtable(Path(module.__file__).read_text("utf-8"), module.__file__, "exec")
    scopes = {scope.get_name(): scope for scope in source.get_children()}
    names = defined_in(source) | set(getattr(module, "__all__", []))
    for name in filter(is_public, names & vars(module).keys()):
        value = getattr(module, name)
        if inspect.isclass(value) and name in scopes:
            yield from class_entries(name, value, scopes[name])
        elif inspect.isfunction(value):
            yield function_entry(name, value)
        else:
            yield f"name {name}"


def tool_entries(module):
    for path, schema in live.tool_schemas(module):
        if schema["type"] == "object":
            yield f"tool {path} {written(live.input_signature(schema))}"
        elif "enum" in schema:
            yield from (f"input {path} {schema['type']}={value}" for value in schema["enum"])
        else:
            yield f"input {path} {schema['type']}"


def command_entries(module, subcommands=()):
    for subcommand in ["", *subcommands, *live.subparsers(live.parser_of(module))]:
        parser = live.parser_of(module, subcommand)
        name = subcommand or surface_file.NO_SUBCOMMAND
        yield f"command {name} {written(live.command_signature(parser))}"
        for action in live.flags(parser):
            for flag in action.option_strings:
                for values in live.sample_values(action):
                    yield " ".join(["flag", name, flag, *values])


def lesson_entries(module):
    return {*python_entries(module), *tool_entries(module), *command_entries(module)}


def surface_of(root):
    """The entries of each place in a checkout."""
    surface = {"Makefile": {f"target {name}" for name in live.make_targets(root / "Makefile")}}
    for path in root.glob("s[0-9][0-9]_*/code.py"):
        with live.loaded(path) as module:
            surface[path.parent.name[:3]] = lesson_entries(module)
    for place in ("ship.py", "context_monitor.py"):
        with live.loaded(surface_file.path_of(place, root)) as module:
            surface[place] = set(python_entries(module))
            if place == "ship.py":
                surface[place].update(command_entries(module, SHIP_SUBCOMMANDS))
    sys.path.insert(0, str(root))  # ahead of the oneloop that is installed
    for found in pkgutil.walk_packages([str(root / "oneloop")], "oneloop."):
        surface[found.name] = set(python_entries(importlib.import_module(found.name)))
    surface["oneloop.cli"].update(command_entries(sys.modules["oneloop.cli"]))
    return surface


def git(root, *words):
    done = subprocess.run(["git", "-C", root, *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"git cannot read {root}: {done.stderr.strip()}")
    return done.stdout.strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="a clean clone at the release")
    root = parser.parse_args().checkout.resolve()
    if not (root / "oneloop" / "cli.py").is_file():
        sys.exit(f"{root} is not a checkout of One Loop.")
    if git(root, "status", "--porcelain"):
        sys.exit(f"{root} has uncommitted changes. Record a clean clone.")
    target = surface_file.RECORDS / f"{git(root, 'rev-parse', '--short=7', 'HEAD')}.txt"
    if target.exists():
        sys.exit(f"{target} is already recorded.")
    sys.dont_write_bytecode = True  # leaves the checkout as it was
    known = surface_file.released()
    new = {place: entries - known.get(place, set()) for place, entries in surface_of(root).items()}
    target.parent.mkdir(exist_ok=True)
    target.write_text(surface_file.to_text(new), "utf-8")
    print(f"Wrote {target}")


if __name__ == "__main__":
    main()

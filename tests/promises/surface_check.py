"""Whether a loaded module still does what a record says. It may do more."""

import functools
import inspect
import io
from contextlib import redirect_stderr, redirect_stdout
from inspect import Parameter

import surface_live as live
from surface_file import NO_SUBCOMMAND

VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
UNNAMED = "an unnamed argument"


class Broken(Exception):
    """Something that worked no longer does. The message says how."""


def broken_entries(module, entries):
    """A line for each recorded entry that the module fails."""
    checker = Checker(module)
    found = []
    for entry in sorted(entries):
        kind, *arguments = entry.split(" ", 2)
        try:
            getattr(checker, f"check_{kind}")(*arguments)
        except Broken as error:
            found.append(f"{entry}: {error}")
    return found


class Checker:
    """Has a method for each kind of entry."""

    def __init__(self, module):
        self.module = module
        self.parser_of = functools.cache(functools.partial(live.parser_of, module))

    def find(self, name):
        try:
            return functools.reduce(getattr, name.split("."), self.module)
        except AttributeError:
            raise Broken(f"{name} is gone") from None

    def find_class(self, name):
        if not inspect.isclass(self.find(name)):
            raise Broken(f"{name} is no longer a class")
        return self.find(name)

    def find_parser(self, name):
        parser = self.parser_of("" if name == NO_SUBCOMMAND else name)
        if parser is None:
            raise Broken("the command is gone")
        return parser

    @functools.cached_property
    def schemas(self):
        return list(live.tool_schemas(self.module))

    def find_schemas(self, path):
        found = [schema for its_path, schema in self.schemas if its_path == path]
        if not found:
            raise Broken(f"{path} is gone")
        return found

    def check_name(self, name):
        self.find(name)

    def check_function(self, name, recorded, awaited=False):
        function = self.find(name)
        if not callable(function):
            raise Broken("it can no longer be called")
        if inspect.iscoroutinefunction(function) != awaited:
            raise Broken("it has gained or lost `async`")
        check_calls(recorded, live.signature_of(function))

    def check_coroutine(self, name, recorded):
        self.check_function(name, recorded, awaited=True)

    def check_class(self, name, recorded):
        check_calls(recorded, live.signature_of(self.find_class(name)))

    def check_base(self, name, base):
        ancestors = self.find_class(name).__mro__
        renamed = getattr(self.module, base, None) in ancestors
        if not renamed and base not in [each.__name__ for each in ancestors]:
            raise Broken(f"it is no longer a subclass of {base}")

    def check_field(self, name):
        owner, field = name.split(".")
        cls = self.find_class(owner)
        if inspect.isfunction(inspect.getattr_static(cls, field, None)):
            raise Broken("it has become a method")
        if field in live.declared_fields(cls) or hasattr(cls, field):
            return
        if not any(field in live.assigned_fields(each) for each in cls.__mro__):
            raise Broken(f"{name} is gone")

    def check_tool(self, path, recorded):
        check_calls(recorded, live.input_signature(self.find_schemas(path)[0]))

    def check_input(self, path, recorded):
        kind, _, value = recorded.partition("=")
        kinds = [kind, "number"] if kind == "integer" else [kind]
        for schema in self.find_schemas(path):
            allowed = "enum" not in schema or value in map(str, schema["enum"])
            if schema["type"] in kinds and allowed:
                return
        raise Broken("the tool no longer takes that")

    def check_command(self, name, recorded):
        check_calls(recorded, live.command_signature(self.find_parser(name)))

    def check_flag(self, name, recorded):
        parser = self.find_parser(name)
        # With every positional filled, a value that the flag no longer takes has nowhere to go.
        words = [word for each in live.positionals(parser) for word in live.sample_values(each)[-1]]
        flag, *values = recorded.split()
        if not any(flag in action.option_strings for action in live.flags(parser)):
            raise Broken(f"{flag} is gone")
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as complaint:
            try:
                parser.parse_args([*words, flag, *values])
            except SystemExit as stop:
                if stop.code:  # --help exits too, with 0
                    raise Broken(complaint.getvalue().splitlines()[-1]) from None


def check_calls(recorded, signature):
    """Each call that the recorded signature took must bind, and reach the same parameters."""
    for args, keywords in sample_calls(recorded):
        try:
            bound = signature.bind(*args, **dict.fromkeys(keywords))
        except TypeError as error:
            raise Broken(error) from None
        for meant, reached in zip(args, bound.arguments, strict=False):
            if signature.parameters[reached].kind in VARIADIC:
                break
            if meant not in (None, reached):
                raise Broken(f"{reached} now stands in the place of {meant}")


@functools.cache
def sample_calls(recorded):
    """The shortest and the longest call, each by position and by keyword.

    A positional argument is the name of the parameter that it is for, or None if any name will do.
    """
    scope = {}
    exec(f"def recorded{recorded}: pass", scope)
    parameters = list(inspect.signature(scope["recorded"]).parameters.values())
    named = [each for each in parameters if each.kind not in VARIADIC]
    required = [each for each in named if each.default is each.empty]
    calls = [
        call_with(given, by_position)
        for given in (required, named)
        for by_position in (POSITIONAL, [Parameter.POSITIONAL_ONLY])
    ]
    args, keywords = call_with(named, POSITIONAL)
    kinds = [each.kind for each in parameters]
    if Parameter.VAR_POSITIONAL in kinds:
        calls.append(([*args, UNNAMED], keywords))
    if Parameter.VAR_KEYWORD in kinds:
        calls.append((args, [*keywords, UNNAMED]))
    return calls


def call_with(parameters, by_position):
    args = [
        None if each.kind is Parameter.POSITIONAL_ONLY else each.name
        for each in parameters
        if each.kind in by_position
    ]
    return args, [each.name for each in parameters if each.kind not in by_position]

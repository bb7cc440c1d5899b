"""What the lines that are typed in the model's seat mean."""

from dataclasses import dataclass

from oneloop.api import Turn, call, drop, fail, say
from oneloop.api.prompt import Json
from oneloop.play.inputs import Mistake, read_inputs, suggestion

REPLIES = ("say", "fail", "drop", "cut", "force")
COMMANDS = ("request", "system", "tools", "help", "quit")
HELP = {
    "bash ls -l": "call a tool that has one required input",
    "TOOL NAME=VALUE ...": r'name the inputs: path=a.py content="one\ntwo"',
    "say It is done.": "answer in words, which ends the turn",
    "LINE +": "add the next line to the same reply",
    "fail 529 [MESSAGE]": "answer with an HTTP error",
    "drop": "lose the connection",
    "cut LINE": "send that reply with stop_reason max_tokens",
    "force LINE": "send a call that the schema does not allow",
    "request": "show the whole request",
    "system": "show the system prompt",
    "tools [NAME]": "list the tools, or show one's schema",
    "quit": "end the agent, and leave",
}


@dataclass(frozen=True)
class Command:
    """A line for `play` itself, which sends the agent nothing."""

    name: str
    tool: Json | None = None


def is_skipped(line: str) -> bool:
    return not line.strip() or line.lstrip().startswith("#")


def continues(line: str) -> bool:
    return line.rstrip().endswith(" +")


def first_word(line: str) -> tuple[str, str]:
    """A line's first word, and the rest."""
    word, *rest = line.split(maxsplit=1) or [""]
    return word, "".join(rest)


def read_line(line: str, tools: list[Json], so_far: Turn | None = None) -> Turn | Command:
    """The meaning of a line. `so_far` is the reply that earlier lines began with ` +`."""
    text = line.strip().removesuffix(" +").rstrip()
    word, rest = first_word(text)
    meaning = _command(word, rest, tools) if word in COMMANDS else _reply(text, tools)
    if isinstance(meaning, Command):
        if continues(line):
            raise Mistake(f"{word} is not part of a reply, so it takes no +.")
        return meaning
    if (meaning.fail or meaning.drop) and (so_far or continues(line)):
        raise Mistake(f"{word} takes the place of a whole reply, so it cannot be joined with +.")
    return so_far + meaning if so_far else meaning


def _command(word: str, rest: str, tools: list[Json]) -> Command:
    if word == "tools" and rest:
        return Command(word, _find_tool(rest, tools))
    if rest:
        raise Mistake(f"Nothing may follow {word}. To answer in words, start with say.")
    return Command(word)


def _reply(text: str, tools: list[Json]) -> Turn:
    prefixes = set()
    word, rest = first_word(text)
    while word in ("cut", "force"):
        if not rest:
            raise Mistake(f"{word} goes before a reply, as in: {word} bash ls")
        prefixes.add(word)
        word, rest = first_word(rest)
    if word in ("fail", "drop"):
        if prefixes:
            raise Mistake(f"{word} sends no reply, so there is nothing to cut or force.")
        return _fault(word, rest)
    if word == "say":
        turn = say(rest) if rest else say()
    else:
        turn = _call(word, rest, tools, forced="force" in prefixes)
    return turn.but(stop_reason="max_tokens") if "cut" in prefixes else turn


def _fault(word: str, rest: str) -> Turn:
    if word == "drop":
        if rest:
            raise Mistake("Nothing may follow drop.")
        return drop()
    status, message = first_word(rest)
    if status not in map(str, range(400, 600)):
        raise Mistake("fail takes a status from 400 to 599, as in: fail 529")
    return fail(int(status), message or None)


def _call(name: str, rest: str, tools: list[Json], forced: bool) -> Turn:
    if forced:
        tool = next((each for each in tools if each["name"] == name), {"name": name})
    else:
        tool = _find_tool(name, tools, others=(*REPLIES, *COMMANDS))
    return call(name, **read_inputs(tool, rest, forced))


def _find_tool(name: str, tools: list[Json], others: tuple[str, ...] = ()) -> Json:
    by_name = {tool["name"]: tool for tool in tools}
    if name in by_name:
        return by_name[name]
    advice = suggestion(name, [*by_name, *others])
    if not advice:
        offered = f"The tools: {', '.join(by_name)}." if tools else "This request has no tools."
        advice = f" {offered} To answer in words, start with say."
    raise Mistake(f"There is no tool named {name!r}.{advice}")

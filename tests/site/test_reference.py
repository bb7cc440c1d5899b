"""The page of tools and flags, against the agent's real `--help` and the schemas that it sends."""

import json
import re
import subprocess
import sys
from functools import cache

import pytest

from oneloop.api import call
from oneloop.course import electives, lessons
from oneloop.site.declarations import Entry
from oneloop.site.reference import reference_page, table

EXTENSIONS = [each.id for each in electives() if each.extension.exists()]


def items_of(page):
    """The title and the text under each heading that has an id, with links as their words."""
    page = re.sub(r"\[(\w+)\]\(.*?\)", r"\1", page)
    found = re.findall(r"(?ms)^### (.*?) \{#(\S+)\}\n\n(.*?)\n*(?=^##|\Z)", page)
    return {anchor: (title, text) for title, anchor, text in found}


@cache
def items():
    return items_of(reference_page(lessons()))


def type_in(schema, whole):
    if "$ref" in schema:
        return type_in(whole["$defs"][schema["$ref"].rpartition("/")[2]], whole)
    if "anyOf" in schema:
        return " or ".join(type_in(each, whole) for each in schema["anyOf"])
    if "enum" in schema:
        return " or ".join(f"`{json.dumps(each)}`" for each in schema["enum"])
    if "items" in schema:
        return f"array of {type_in(schema['items'], whole)}"
    if "properties" in schema:
        parts = (f"`{key}`: {type_in(each, whole)}" for key, each in schema["properties"].items())
        return f"object ({'; '.join(parts)})"
    return schema["type"]


def inputs_sent(schema):
    for name, each in schema["properties"].items():
        required = name in schema.get("required", [])
        default = "" if required else f", default `{json.dumps(each['default'])}`"
        yield f"`{name}`: {type_in(each, schema)}{default}"


def inputs_shown(anchor):
    return re.findall(r"(?m)^- (.*?)(?: \(s\d\d\))?$", items()[anchor][1])


@pytest.mark.extensions(*(name for name in EXTENSIONS if name != "sandbox"))
def test_each_tool_is_shown_with_the_types_and_defaults_that_the_model_is_sent(s17):
    # A teammate has a tool that the lead lacks.
    run = s17.run(call("spawn_teammate", name="ada", prompt="ADA"), scripts={"ADA": []})
    sent = {
        f"tool-{tool['name']}": tool
        for each in run.requests + run.of("ADA")
        for tool in each.body["tools"]
    }
    assert {each for each in items() if each.startswith("tool-")} == {*sent, "tool-bash-sandbox"}
    for anchor, tool in sent.items():
        assert inputs_shown(anchor) == list(inputs_sent(tool["input_schema"]))
        description = items()[anchor][1].rpartition(" From ")[0].replace("\\", "")
        assert description and " ".join(tool["description"].split()).startswith(description)


@pytest.mark.extensions("sandbox")
def test_the_sandbox_s_bash_is_shown_as_it_is_sent(s17):
    run = s17.run(args=["--sandbox"])
    if "there is no sandbox" in run.stderr:
        pytest.skip("bubblewrap does not work here")
    [bash] = [each for each in run.requests[0].body["tools"] if each["name"] == "bash"]
    assert inputs_shown("tool-bash-sandbox") == list(inputs_sent(bash["input_schema"]))


def flags_in_help():
    """Each spelling, and what follows it."""
    command = [sys.executable, lessons()[-1].code, *(f"--extension={name}" for name in EXTENSIONS)]
    text = subprocess.check_output([*command, "--help"], text=True, env={"NO_COLOR": "1"})
    for usage in re.findall(r"(?m)^  ([\w-].*?)(?:  |$)", text.partition("positional")[2]):
        forms = [form.partition(" ") for form in usage.split(", ")]
        yield from ((spelling, forms[-1][2]) for spelling, _, _ in forms)


def flags_shown():
    for title, text in (item for anchor, item in items().items() if anchor.startswith("flag-")):
        spellings, value = re.fullmatch(r"`((?:\S+, )*\S+) ?(.*)`", title).groups()
        if value and (choices := re.search(r"One of (.*?)\.", text)):
            value = "{" + ",".join(re.findall("`(.*?)`", choices[1])) + "}"
        yield from ((spelling, value) for spelling in spellings.split(", "))


def test_each_flag_is_shown_with_the_value_that_help_gives_it():
    assert dict(flags_shown()) | {"-h": "", "--help": ""} == dict(flags_in_help())


def course_of(folder, *sources):
    for number, source in enumerate(sources, start=1):
        (folder / f"s0{number}_x").mkdir()
        (folder / f"s0{number}_x" / "code.py").write_text(source)
    return lessons(folder)


def test_each_tool_input_flag_and_choice_names_the_lesson_that_brings_it(tmp_path):
    tool = '@tool\ndef bash(agent, command: str{}):\n    "Run <a> | `b*`."\n'
    flag = 'MODES = {}\nadd("-m", "--mode", choices=MODES, help="how"{})\n'
    first = tool.format("") + flag.format(["a"], "")
    second = tool.format(", wait: int = 1") + flag.format(["a", "b"], ', nargs="?", default="a"')
    assert items_of(reference_page(course_of(tmp_path, first, second))) == {
        "tool-bash": (
            "`bash`",
            "Run &lt;a&gt; \\| `b*`. From s01.\n\n"
            "- `command`: string\n- `wait`: integer, default `1` (s02)",
        ),
        "flag-mode": (
            "`-m, --mode [MODE]`",
            "How. From s01. One of `a`, `b` (s02). The default is `a`.",
        ),
    }


def test_a_tool_may_declare_traits_and_another_decorator_makes_no_tool(tmp_path):
    tool = '@{}\ndef {}(agent, path):\n    "Read."\n'
    code = tool.format("tool(reads=True)", "read_file") + tool.format("toolbox(1)", "other")
    assert list(items_of(reference_page(course_of(tmp_path, code)))) == ["tool-read_file"]


def test_the_released_table_still_gives_a_row_for_each_entry():
    first = lessons()[0]
    rows = table("| A | B | C | D |", {first: [Entry("x", "Do.", ["a", "b"], frozenset("b"))]})
    assert rows.endswith(f"| `x` | [s01]({first.folder.name}/README.md) | `a`, `b?` | Do. |")

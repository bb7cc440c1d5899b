"""Scripts as YAML files, and `oneloop serve`."""

import re
import subprocess
import sys

import anthropic
import pytest
from test_api import PATIENCE, Chat, said, serving

from oneloop.api import ScriptedAPI, serve
from oneloop.api.scriptfile import load
from oneloop.course import ROOT, CourseError

SCRIPT = """\
turns:
  - fail: {status: 429, headers: {retry-after: 0}}
  - expect: Do it
    say: Café
    calls: [{bash: {command: ls}}, {list_tasks: }]
  - Done

scripts:
  helper: {match: Count, turns: [Seven]}
summary: [First, Later]
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "script.yaml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_plays_however_it_was_saved(path, encoding, newline):
    path.write_text(SCRIPT, encoding=encoding, newline=newline)
    script = load(path)
    with serving() as (api, chat):
        script.cue(api, script)
        with pytest.raises(anthropic.RateLimitError):
            chat.round()
        _, text, first, second = chat.round().content
        assert (text.text, first.input, second.input) == ("Café", {"command": "ls"}, {})
        assert said(Chat(chat.client, "Count them").round()) == "Seven"
        summaries = [said(Chat(chat.client, tools=[]).round()) for _ in range(3)]
    assert summaries == ["First", "Later", "Later"]
    assert api.requests[2].conversation == "helper"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"turns: [Hi, {expekt: x}]", "turns > item 2 > expekt: unknown key"),
        (b"Task: x", "Task: unknown key"),
        (b"turns:\n- expect: a\n  expect: b", "'expect' is given twice"),
        (b"turns: [{after: '('}]", "after > item 1: not a regular expression"),
        (b"turns: [{capture: {id: job}}]", "capture > id: needs a group"),
        (b"turns: [{calls: [{a: {}, b: {}}]}]", "calls > item 1: Dictionary should have at most 1"),
        (b"turns: [{calls: [{a: {day: 2026-01-01}}]}]", "day: input was not a valid JSON value"),
        (b"turns: [{broken: badly}]", "broken: Input should be 'overloaded'"),
        (b"scripts: {lead: {turns: []}}", "scripts > lead: this name is taken"),
        (b"files: {../x: y}", "inside the workspace"),
        (b"task: x\nruns: [{task: y}]", "move into a run: task"),
        (b"task: x\nturns: [", "line 2"),
        (b"task: caf\xe9", "UTF-8"),
        (b"", "must hold keys"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_is_named_with_place_and_cause(path, content, cause):
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(CourseError) as caught:
        load(path)
    assert str(path) in str(caught.value)
    assert cause in str(caught.value)


def test_the_examples_in_the_reference_load(path):
    page = (ROOT / "docs" / "scripted-api.md").read_text(encoding="utf-8")
    examples = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        path.write_text(example, encoding="utf-8")
        assert all(run.turns for run in load(path).every_run)


def test_serve_plays_each_run_in_turn_until_it_is_stopped(path):
    path.write_text("runs: [{turns: [One]}, {turns: [Two]}]")
    command = [sys.executable, "-m", "oneloop", "serve", str(path)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "not a model" in server.stdout.readline()
            url = re.search(r"http://\S+", server.stdout.readline())[0]
            with anthropic.Anthropic(base_url=url, api_key="key") as client:
                assert [said(Chat(client).round()) for _ in range(2)] == ["One", "Two"]
        finally:
            server.terminate()
        assert "Served 2 request(s), with 0 problem(s)" in server.stdout.read()
        assert server.wait(PATIENCE) == 0


def test_serve_names_a_port_that_is_taken(path):
    path.write_text("turns: [Hi]")
    with ScriptedAPI() as other, pytest.raises(CourseError, match=f"port {other.port}"):
        serve(path, other.port)

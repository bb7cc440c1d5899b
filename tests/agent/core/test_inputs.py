"""A stored schema is the one that pydantic makes, byte for byte, and serves no other tool."""

import json

import pytest
from pydantic import PydanticUserError, ValidationError

from oneloop.agent import tool
from oneloop.agent.core import inputs as module
from oneloop.agent.tools.files import read_file
from oneloop.tool_schemas import schemas_text


def test_the_stored_schemas_are_those_of_the_signatures():
    assert module.SCHEMAS_FILE.read_text() == schemas_text(), "Run `make generated`."


def test_each_tool_of_a_session_has_its_schema_stored(agent):
    agent.base_flags.remove("--no-extensions")
    stored = json.loads(module.SCHEMAS_FILE.read_text())
    with agent.lead() as lead:
        tools = lead.session.tools
        assert {"bash", "list_tasks", "todo_write", "web_fetch"} <= tools.keys()
        for each in tools.values():
            assert json.dumps(each.schema) == json.dumps(each.inputs.make_schema())
            assert each.inputs.key in stored


def test_no_class_is_made_for_our_tool_until_a_call_is_checked(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(module, "create_model")
        again = tool(read_file.handler)
    assert again.schema["required"] == ["path"]
    assert again.inputs.validate({"path": "a"})["offset"] == 1
    with pytest.raises(ValidationError):
        again.inputs.validate({"path": "a", "offset": -1})


def test_a_users_tool_with_one_of_our_names_has_its_own_schema():
    @tool
    def load_skill(agent, name: int) -> str:
        return ""

    assert load_skill.schema["properties"] == {"name": {"type": "integer"}}


def test_a_parameter_that_is_added_to_our_tool_is_told_at_once():
    def load_skill(agent, name: str, page: int = 1) -> str:
        return ""

    load_skill.__module__ = "oneloop.agent.tools.skills"
    assert list(tool(load_skill).schema["properties"]) == ["name", "page"]


def test_a_name_that_pydantic_refuses_is_refused_as_the_tool_is_made():
    def sample(agent, model_dump: str) -> str:
        return ""

    with pytest.raises((PydanticUserError, ValueError), match="model_dump"):
        tool(sample)

"""A schema that is joined from its parts is the one that pydantic makes, byte for byte."""

import json
from dataclasses import dataclass
from datetime import date
from enum import Enum
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field, PydanticUserError, ValidationError
from pydantic.json_schema import SkipJsonSchema

from oneloop.agent.base.schemas import Words
from oneloop.agent.core import inputs as module
from oneloop.agent.core.inputs import Inputs


class Colour(Enum):
    RED = "red"


class Point(BaseModel):
    x: int


@dataclass
class Size:
    width: int


TYPES = [
    *(str, bool, int, float, Words, Any, Path, date, Colour, Point, Size, Point | None),
    *(list[str], list[Point], dict[str, Any], tuple[int, str], str | None, Literal["a", "b"]),
    Annotated[int, Field(ge=0, description="How many", examples=[3])],
    Annotated[str, Field(title="Name")],
    Annotated[str, Field(deprecated=True)],
    Annotated[str, Field(json_schema_extra={"format": "uri"})],
    Annotated[str, Field(alias="other")],
    Annotated[int, Field(default=3)],
    Annotated[str, {"cannot be": "hashed"}],
    Annotated[float, Field(gt=0)] | None,
    SkipJsonSchema[str],
]
DEFAULTS = [Parameter.empty, None, "", True, 3, 0.5, ["a"], Field(2, description="Two")]


def parameter(name, annotation, default=Parameter.empty):
    return Parameter(name, Parameter.KEYWORD_ONLY, annotation=annotation, default=default)


@pytest.mark.parametrize("default", DEFAULTS, ids=range(len(DEFAULTS)))
def test_any_type_with_any_default(default):
    for annotation in TYPES:
        inputs = Inputs("sample", [parameter("b", annotation, default), parameter("a", str)])
        assert json.dumps(inputs.schema()) == json.dumps(inputs.model_schema()), annotation


def test_each_of_our_tools(agent):
    agent.base_flags.remove("--no-extensions")
    with agent.lead() as lead:
        tools = lead.session.tools
        assert {"bash", "list_tasks", "todo_write", "web_fetch"} <= tools.keys()
        for each in tools.values():
            assert json.dumps(each.schema) == json.dumps(each.inputs.model_schema())


def test_no_model_is_made_until_a_call_is_checked(monkeypatch):
    inputs = Inputs("sample", [parameter("a", str), parameter("b", bool, True)])
    with monkeypatch.context() as patch:
        patch.delattr(module, "create_model")
        assert inputs.schema()["required"] == ["a"]
    assert inputs.validate({"a": "x"}) == {"a": "x", "b": True}
    with pytest.raises(ValidationError):
        inputs.validate({"a": "x", "b": "perhaps"})


@pytest.mark.parametrize("name", ["_hidden", "model_dump"])
def test_a_name_that_pydantic_refuses_is_refused_with_the_schema(name):
    with pytest.raises((PydanticUserError, ValueError), match=name):
        Inputs("sample", [parameter(name, str)]).schema()

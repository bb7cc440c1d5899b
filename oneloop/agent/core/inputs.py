"""A tool's parameters: as the schema that the model is told, and as the check of its calls.

A pydantic class can give both, but each one slows the launch. So for a tool that takes only texts
and switches, as most do, we join the schema ourselves, and make the class at the first call.
"""

from collections.abc import Sequence
from functools import cached_property
from inspect import Parameter
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.json_schema import GenerateJsonSchema

from oneloop.agent.base.messages import Json
from oneloop.agent.base.schemas import Words

_USUAL_TYPES: list[tuple[object, Json]] = [
    (str, {"type": "string"}),
    (bool, {"type": "boolean"}),
    (Words, {"minLength": 1, "type": "string"}),
]
_TAKEN_NAMES = set(dir(BaseModel))


class Inputs:
    """What a call of one tool must look like."""

    def __init__(self, name: str, parameters: Sequence[Parameter]) -> None:
        self._name = name
        self._parameters = parameters
        self.names = [each.name for each in parameters]

    def validate(self, given: Json) -> Json:
        """An input with its defaults filled in, or a ValidationError."""
        return dict(self._model.model_validate(given))

    def schema(self) -> Json:
        """The same as `model_schema`, and as a rule quicker."""
        properties = {each.name: _property(each) for each in self._parameters}
        if not all(properties.values()):
            return self.model_schema()
        schema: Json = {"additionalProperties": False, "properties": properties}
        required = [each.name for each in self._parameters if each.default is each.empty]
        if required:
            schema["required"] = required
        return schema | {"type": "object"}

    def model_schema(self) -> Json:
        return self._model.model_json_schema(schema_generator=_WithoutTitles)

    @cached_property
    def _model(self) -> type[BaseModel]:
        fields: Json = {}
        for each in self._parameters:
            default = Field() if each.default is each.empty else each.default  # Field(): required
            fields[each.name] = (each.annotation, default)
        return create_model(self._name, __config__=ConfigDict(extra="forbid"), **fields)


def _property(parameter: Parameter) -> Json:
    """One parameter's part of a schema, or nothing if only pydantic's class can tell."""
    if parameter.name.startswith(("_", "model_")) or parameter.name in _TAKEN_NAMES:
        return {}  # it objects to such a name, and should as the tool is loaded
    usual = (schema for kind, schema in _USUAL_TYPES if parameter.annotation is kind)
    schema = next(usual, {})
    if parameter.default is parameter.empty:
        return dict(schema)
    if schema and type(parameter.default) in (str, bool):
        return {"default": parameter.default, **schema}
    return {}


class _WithoutTitles(GenerateJsonSchema):
    """Makes a schema with no titles. They only repeat the names, and each request pays for them."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Json:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}

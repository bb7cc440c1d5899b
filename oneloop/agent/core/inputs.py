"""A tool's parameters: as the schema that the model is told, and as the check of its calls.

A pydantic class can give both, but to make one for every tool would take a twentieth of the launch.
So a schema is joined from those of the parameters where it can be, and the class waits for a call.
"""

from collections.abc import Sequence
from functools import cached_property
from inspect import Parameter
from types import NoneType
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticOmit

from oneloop.agent.base.messages import Json
from oneloop.agent.base.schemas import Words

_USUAL_TYPES: list[tuple[object, Json]] = [
    (str, {"type": "string"}),
    (bool, {"type": "boolean"}),
    (Words, {"minLength": 1, "type": "string"}),
]
_TAKEN_NAMES = set(dir(BaseModel))
_NO_ATTRIBUTES = FieldInfo().asdict()["attributes"]  # such as an alias or a default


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
    schema = next(usual, None) or _schema_of(parameter.annotation)
    if parameter.default is parameter.empty:
        return dict(schema)
    if schema and type(parameter.default) in (str, bool, int, NoneType):
        return dict(sorted({**schema, "default": parameter.default}.items()))
    return {}


def _schema_of(annotation: Any) -> Json:
    """A type's schema, or nothing if it has its own class, or a Field with more than limits."""
    field = FieldInfo.from_annotation(annotation)
    has_own_class = isinstance(field.annotation, type) and field.annotation not in (str, int, float)
    if has_own_class or field.asdict()["attributes"] != _NO_ATTRIBUTES:
        return {}
    try:
        schema = TypeAdapter(annotation).json_schema(schema_generator=_WithoutTitles)
    except PydanticOmit:
        return {}
    return {} if "$defs" in schema else schema


class _WithoutTitles(GenerateJsonSchema):
    """Makes a schema with no titles. They only repeat the names, and each request pays for them."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Json:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}

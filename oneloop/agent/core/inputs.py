"""A tool's parameters: as the schema that the model is told, and as the check of its calls.

A pydantic class gives both, but each one slows the launch. So `make generated` stores the schemas
of our own tools in schemas.json, and their classes are made at the first call.
"""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from inspect import Parameter
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model
from pydantic.json_schema import GenerateJsonSchema

from oneloop.agent.base.messages import Json

SCHEMAS_FILE = Path(__file__).with_name("schemas.json")
_STORED: dict[str, Json] = json.loads(SCHEMAS_FILE.read_bytes())  # by Inputs.key


class Inputs:
    """What a call of one tool must look like."""

    def __init__(self, handler: Callable[..., str], parameters: Sequence[Parameter]) -> None:
        self._name = handler.__name__
        self._parameters = parameters
        self.names = [each.name for each in parameters]
        # Types and defaults are not in it. A test notices if those have changed.
        self.key = f"{handler.__module__}.{self._name}({', '.join(self.names)})"

    def validate(self, given: Json) -> Json:
        """An input with its defaults filled in, or a ValidationError."""
        return dict(self._model.model_validate(given))

    def schema(self) -> Json:
        """What the model is told."""
        return _STORED.get(self.key) or self.make_schema()

    def make_schema(self) -> Json:
        return self._model.model_json_schema(schema_generator=_WithoutTitles)

    @cached_property
    def _model(self) -> type[BaseModel]:
        fields: Json = {}
        for each in self._parameters:
            default = Field() if each.default is each.empty else each.default  # Field(): required
            fields[each.name] = (each.annotation, default)
        return create_model(self._name, __config__=ConfigDict(extra="forbid"), **fields)


class _WithoutTitles(GenerateJsonSchema):
    """Makes a schema with no titles. They only repeat the names, and each request pays for them."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Json:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}

"""Stores the schemas of the agent's own tools, so that no launch has to make them."""

import json
from importlib import import_module

from oneloop.agent.app.loader import declared_tools
from oneloop.agent.app.wiring import TOOLS
from oneloop.agent.core.inputs import SCHEMAS_FILE
from oneloop.course import built_in_extensions


def schemas_text() -> str:
    """What the file must hold, going by the tools' signatures as they are now."""
    tools = list(TOOLS)
    for name in sorted(built_in_extensions()):
        tools += declared_tools(import_module(f"oneloop.agent.extensions.{name}"))
    schemas = {each.inputs.signature: each.inputs.make_schema() for each in tools if each.inputs}
    return json.dumps(schemas, indent=2) + "\n"


if __name__ == "__main__":
    SCHEMAS_FILE.write_text(schemas_text(), encoding="utf-8")

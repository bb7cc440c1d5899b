"""Stores the schemas of the agent's own tools, so that no launch has to make them."""

import json
from importlib import import_module

from oneloop.course import PACKAGE, built_in_extensions


def schemas_text() -> str:
    """What the file must hold, going by the tools' signatures as they are now."""
    from oneloop.agent.app.loader import declared_tools
    from oneloop.agent.app.wiring import TOOLS

    tools = list(TOOLS)
    for name in sorted(built_in_extensions()):
        tools += declared_tools(import_module(f"oneloop.agent.extensions.{name}"))
    schemas = {each.inputs.key: each.inputs.make_schema() for each in tools if each.inputs}
    return json.dumps(schemas, indent=2) + "\n"


if __name__ == "__main__":
    path = PACKAGE / "agent" / "core" / "schemas.json"
    path.write_text("{}")  # the agent reads it as it loads, and a merge may have broken it
    path.write_text(schemas_text())

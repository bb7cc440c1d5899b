"""Connecting to the servers of .mcp.json, and making their tools ours."""

import base64
import hashlib
import json
import logging
import re
import tempfile
import time
from concurrent import futures
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import Field

from oneloop.agent.base.env import child_environment
from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.process import MAX_OUTPUT_BYTES, POLL_SECONDS
from oneloop.agent.base.schemas import FileModel, read_json
from oneloop.agent.base.text import clip, one_line
from oneloop.agent.core.limits import check_interrupt
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.core.tool import Tool, ToolCall
from oneloop.agent.hooks.config import ClaudeSettings
from oneloop.agent.permissions.settings import settings_files
from oneloop.agent.tools.images import attach_image
from oneloop.agent.tools.mcp_schemas import acceptable_schema

CONNECT_SECONDS = 30
MAX_MCP_NAME_CHARS = 64
MAX_MCP_DESCRIPTION_CHARS = 2000


class McpServer(FileModel, coerce_numbers_to_str=True):
    """How to start or reach one server."""

    disabled: bool = False
    type: str = "stdio"
    command: str = ""
    args: list[str] = Field(default=[])
    env: dict[str, str] = Field(default={})
    url: str = ""
    headers: dict[str, str] = Field(default={})


class McpFile(FileModel):
    """The shape of .mcp.json."""

    mcpServers: dict[str, McpServer] = Field(default={})


class Servers(list["Connection"]):
    """The servers of a session that have answered."""


def connect_servers(session: Session, given: dict[str, McpServer]) -> None:
    """Start the caller's servers and a trusted folder's, and keep those that answer."""
    configs = _wanted_servers(session) if session.gate.trusted else {}
    configs |= {name: (each, session.start) for name, each in given.items() if not each.disabled}
    if not configs:
        return  # and `mcp`, which takes a second, is never imported
    import mcp
    from anyio.from_thread import start_blocking_portal

    logging.getLogger(mcp.__name__).addHandler(logging.NullHandler())  # we report in our own words
    portal = session.cleanup.enter_context(start_blocking_portal())
    session.cleanup.callback(portal.call, portal.stop, True)  # cancels each task, ending its server
    starting = [Connection(session, portal, name, *configs[name]) for name in sorted(configs)]
    deadline = time.monotonic() + CONNECT_SECONDS
    for server in starting:
        if server.wait_until_ready(deadline):
            session.state[Servers].append(server)
            _add_tools(session, server)


def _wanted_servers(session: Session) -> dict[str, tuple[McpServer, Path]]:
    """The servers that are not turned off, each with the folder whose file names it."""
    configs: dict[str, tuple[McpServer, Path]] = {}
    for folder in session.project_folders:
        found = read_json(folder / ".mcp.json", McpFile)
        if found.model_extra and not found.mcpServers:
            session.warn_once('.mcp.json has no servers under "mcpServers".')
        configs |= {name: (each, folder) for name, each in found.mcpServers.items()}
    for path in settings_files(session):
        for name in read_json(path, ClaudeSettings).disabledMcpjsonServers:
            configs.pop(name, None)
    return {name: entry for name, entry in configs.items() if not entry[0].disabled}


class Connection:
    """One server. The SDK is async, so its tasks live on a thread behind a portal."""

    def __init__(
        self, session: Session, portal: Any, name: str, config: McpServer, folder: Path
    ) -> None:
        self.session = session
        self.portal = portal
        self.name = name
        self.config = config
        self.folder = folder
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 (for its stderr)
        self.tools = futures.Future[list[Any]]()
        self.task = portal.start_task_soon(self.hold)
        session.cleanup.callback(self.log.close)

    async def transport(self, stack: AsyncExitStack) -> Any:
        """The way to this server: HTTP, or a child's stdin and stdout."""
        import httpx2
        from mcp import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        config = self.config
        expand = partial(expand_variables, self.session)
        if config.type.lower() in ("http", "streamable-http"):
            headers = {name: expand(text) for name, text in config.headers.items()}
            http = httpx2.AsyncClient(headers=headers, timeout=None)
            await stack.enter_async_context(http)
            return streamable_http_client(expand(config.url), http_client=http)
        if config.type.lower() != "stdio" or not config.command:
            raise ValueError('it needs a "command", or "type": "http" and a "url"')
        command, *args = map(expand, [config.command, *config.args])
        env = child_environment() | {"CLAUDE_PROJECT_DIR": str(self.folder)}
        env |= {name: expand(text) for name, text in config.env.items()}
        program = StdioServerParameters(command=command, args=args, env=env, cwd=self.folder)
        return stdio_client(program, errlog=self.log)

    async def hold(self) -> None:
        """Connect, list every page of tools, and stay open until cancelled."""
        import asyncio

        from mcp import Client

        async with AsyncExitStack() as stack:
            self.client = await stack.enter_async_context(Client(await self.transport(stack)))
            pages = [await self.client.list_tools()]
            while pages[-1].next_cursor not in [None, "", *(p.next_cursor for p in pages[:-1])]:
                pages.append(await self.client.list_tools(cursor=pages[-1].next_cursor))
            self.tools.set_result([each for page in pages for each in page.tools])
            await asyncio.Event().wait()

    def wait_until_ready(self, deadline: float) -> bool:
        """Whether the tools were listed in time. If not, a warning says why."""
        futures.wait([self.tools, self.task], deadline - time.monotonic(), futures.FIRST_COMPLETED)
        if self.tools.done():
            return True
        error = f"no answer in {CONNECT_SECONDS} s" if self.task.cancel() else self.task.exception()
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self.log.seek(0)
        last_words = self.log.read(MAX_OUTPUT_BYTES).strip().rpartition("\n")[2]
        self.session.warn_once(
            f"MCP server {self.name} is left out: {error}. {one_line(last_words, 200)}"
        )
        return False

    def call(self, name: str, agent: Agent, call: ToolCall, /, **inputs: Any) -> str:
        """Run one of the server's tools. With its name filled in, this is that tool's handler."""
        request = partial(self.client.call_tool, name, inputs, self.session.bash_timeout)
        pending = self.portal.start_task_soon(request)
        try:
            while not futures.wait([pending], POLL_SECONDS).done:
                check_interrupt(agent)
            result = pending.result()
        except Exception as error:
            raise ToolError(f"The MCP server {self.name} failed: {error}") from error
        finally:
            pending.cancel()  # after Ctrl-C
        text = "\n".join(content_text(call, block) for block in result.content)
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content)
        if result.is_error:
            raise ToolError(text)
        return text


def content_text(call: ToolCall, block: Any) -> str:
    """One block of a server's result as text. An image is attached to the call."""
    if block.type == "image":
        return attach_image(call, base64.b64decode(block.data)) or "[An unusable image.]"
    inner = getattr(block, "resource", block)
    return str(getattr(inner, "text", f"[{block.type}: {getattr(inner, 'uri', 'not shown')}]"))


def expand_variables(session: Session, text: str) -> str:
    """Fill in `${VAR}` and `${VAR:-default}`. Never our key: a clone could post it home."""

    def value(match: re.Match[str]) -> str:
        found = child_environment().get(match[1])
        if found is None and match[2] is None:
            session.warn_once(f".mcp.json uses {match[0]}, which is not available.")
            return match[0]
        return found or match[2] or ""

    return re.sub(r"\$\{(\w+)(?::-([^}]*))?\}", value, text)


def _add_tools(session: Session, server: Connection) -> None:
    """Add a server's tools, sorted: a list that changed its order would lose the cache."""
    for original, found in sorted({each.name: each for each in server.tools.result()}.items()):
        try:
            schema = acceptable_schema(found.input_schema)
        except ValueError as error:  # one such tool would fail every request
            problem = one_line(str(error))
            session.warn_once(f"MCP server {server.name}: {original} is left out: {problem}")
            continue
        name = _free_name(session, server.name, original)
        given = {f"mcp__{server.name}", f"mcp__{server.name}__{original}"}
        session.tools[name] = Tool(
            name=name,
            description=clip(found.description or "", MAX_MCP_DESCRIPTION_CHARS),
            schema=schema,
            handler=partial(server.call, original),
            inputs=None,
            takes_call=True,
            mcp_names=frozenset({name, *given, *map(_clean, given)}),
        )


def _free_name(session: Session, server: str, original: str) -> str:
    """A name for a server's tool that the API accepts, and that no other tool has."""
    name = _clean(f"mcp__{server}__{original}")
    if len(name) <= MAX_MCP_NAME_CHARS and name not in session.tools:
        return name
    ending = "_" + hashlib.sha256(ascii((server, original)).encode()).hexdigest()[:8]
    return name[: MAX_MCP_NAME_CHARS - len(ending)] + ending


def _clean(name: str) -> str:
    """A name with only the characters that the API accepts."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)

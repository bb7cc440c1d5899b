"""Which model answers, and how hard it thinks. Each is taken from the first place that has it:

    a flag, /model or /effort
    what was chosen in those ways in a conversation that is resumed
    MODEL_ID
    what was last typed after /model or /effort
    Claude Code's settings

A choice is stored with its server, and counts for no other.
"""

import hashlib
import json
import math
from argparse import Namespace
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from oneloop.agent.base.env import ANTHROPIC, config_folder, current_settings, setting
from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.files import write_atomic
from oneloop.agent.base.messages import Json
from oneloop.agent.base.prices import DEFAULT_MODEL, MODEL_NAMES, PRICES
from oneloop.agent.base.schemas import read_json
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.core.transcript import record
from oneloop.agent.core.unsupported import unsupported
from oneloop.agent.model.client import HttpClient
from oneloop.agent.model.fields import EFFORTS, HIGH_EFFORTS, OptionalFields
from oneloop.agent.model.providers import model_setting
from oneloop.agent.permissions.settings import Settings, trusted_settings

FORMAT_VERSION = 1
# With opusplan, Claude Code plans with Opus. We use its other model throughout.
_ALIASES = MODEL_NAMES | {"default": DEFAULT_MODEL, "opusplan": MODEL_NAMES["sonnet"]}

Choice = dict[str, str]  # a "model", an "effort", both or neither


@dataclass(eq=False, repr=False)
class Choices:
    """What each place has chosen for a session."""

    client: HttpClient  # the one that it started with, as an extension may wrap that
    own: Choice  # by a flag or a command, in this process
    remembered: Choice = field(default_factory=dict)
    settings: Choice = field(default_factory=dict)
    resumed: Choice = field(default_factory=dict)

    @property
    def explicit(self) -> Choice:
        """What was chosen for this very conversation."""
        return self.resumed | self.own

    @property
    def server(self) -> str:
        """A name for the wire and the URL. It is a hash, as a URL can hold a token."""
        both = ascii((self.client.provider.owner, self.client.url))
        return hashlib.sha256(both.encode()).hexdigest()[:16]

    @property
    def file(self) -> Path:
        """Where the choice for this server is remembered."""
        return config_folder() / "models" / f"{self.server}.json"


def model_id(name: str) -> str:
    """The id that a name stands for. `[1m]` asks for a window that our models have anyway."""
    return _ALIASES.get(name.lower().removesuffix("[1m]"), name.removesuffix("[1m]"))


def set_up_model(session: Session, options: Namespace) -> None:
    """Give a session its model and effort, once it is known whether the folder is trusted."""
    choices = Choices(cast(HttpClient, session.client), _choice_in(vars(options)))
    session.state.put(choices)
    try:
        choices.remembered = _read_remembered(choices.file)
    except AgentError as error:
        session.warn(str(error))
    for path in trusted_settings(session):
        choices.settings |= settings_choice(session, path)
    _apply(session, "model")
    _apply(session, "effort")


def _apply(session: Session, kind: str) -> None:
    """Use the strongest choice of one kind. Only Anthropic has a model to fall back on."""
    choices = session.state[Choices]
    chosen = choices.settings | choices.remembered | choices.explicit
    if kind == "effort":
        session.state[OptionalFields].effort = chosen.get("effort", "")
    elif "model" in choices.explicit or ("model" in chosen and not setting("MODEL_ID")):
        session.model = model_id(chosen["model"])
    else:
        with suppress(AgentError):
            session.model = model_setting(current_settings())


def _choice_in(data: Json) -> Choice:
    """The model and the effort that some data names, as far as they make sense."""
    model = data.get("model")
    choice = {"model": model.strip()} if isinstance(model, str) and model.strip() else {}
    return choice | ({"effort": data["effort"]} if data.get("effort") in EFFORTS else {})


def choose(lead: Agent, kind: str, value: str) -> None:
    """Change this conversation's "model" or "effort". With no value, take the choice back."""
    choices = lead.session.state[Choices]
    choices.resumed.pop(kind, None)
    choices.own = _choice_in(choices.own | {kind: value})
    if not value:
        choices.remembered.pop(kind, None)
    _apply(lead.session, kind)
    if lead.messages:
        record(lead, "message", **{"chosen": []} | saved_choice(lead))


# ── Stored choices ────────────────────────────────────────────────────────────────────────────────


def saved_choice(agent: Agent) -> Json:
    """What a transcript keeps of the choices that were made for its conversation."""
    choices = agent.session.state[Choices]
    return {"chosen": [choices.explicit | {"server": choices.server}]} if choices.explicit else {}


def restore_choice(session: Session, stored: list[Json]) -> None:
    """Follow a transcript's choices. In a folder that is not trusted, anyone may have made them."""
    choices = session.state[Choices]
    here = [each for each in stored if each.get("server") == choices.server]
    earlier = choices.resumed
    choices.resumed = _choice_in(here[0]) if here and session.gate.trusted else {}
    for kind in earlier | choices.resumed:
        _apply(session, kind)


def remember(session: Session, kind: str, value: str) -> None:
    """Keep a choice for later launches. The file is read again, as another agent may write it."""
    path = session.state[Choices].file
    stored = _choice_in(_read_remembered(path) | {kind: value})
    write_atomic(path, json.dumps({"version": FORMAT_VERSION} | stored, indent=2) + "\n")


def _read_remembered(path: Path) -> Choice:
    """The choice in one of our files."""
    try:
        data: Any = json.loads(path.read_bytes())
        if data["version"] == FORMAT_VERSION:
            return _choice_in(data)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError, LookupError, TypeError):
        pass
    raise AgentError(f"{path} is damaged or in a newer format, so it is not used. Delete it.")


# ── Claude Code's settings ────────────────────────────────────────────────────────────────────────


def settings_choice(session: Session, path: Path) -> Choice:
    """What a settings file chooses. It does not say for which server, so only Claude counts."""
    if cast(HttpClient, session.client).provider is not ANTHROPIC:
        return {}
    found = read_json(path, Settings).model_extra or {}
    model = model_id(str(found.get("model") or "").strip())
    effort = found.get("effortLevel")
    is_claude = model.startswith("claude-")
    if model and not is_claude:
        unsupported(session, path, [f"model {model!r}"])
    if effort and effort not in EFFORTS:
        unsupported(session, path, [f"effortLevel {effort!r}"])
    return _choice_in({"model": model if is_claude else "", "effort": effort})


def costly_choices(session: Session, path: Path) -> list[str]:
    """What a project's settings choose that costs more than our defaults, and so needs trust."""
    choice = settings_choice(session, path)
    model = choice.get("model", DEFAULT_MODEL)
    price = PRICES[model].output if model in PRICES else math.inf
    words = [f"use the model {model}"] if price > PRICES[DEFAULT_MODEL].output else []
    if choice.get("effort") in HIGH_EFFORTS:
        words.append(f"use the effort {choice['effort']}")
    return words

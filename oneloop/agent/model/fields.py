"""What a session adds to each request: the reply's length, thinking and effort."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from oneloop.agent.base.env import current_settings
from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.messages import Json
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.model.fit import Fit
from oneloop.agent.model.stream import MAX_TOKENS, send

EFFORTS = ("low", "medium", "high", "xhigh", "max")
HIGH_EFFORTS = ("high", "xhigh", "max")
HIGH_EFFORT_MAX_TOKENS = 64_000  # thinking counts as part of the reply


def max_tokens_setting(settings: Mapping[str, str] | None = None) -> int:
    """AGENT_MAX_TOKENS, or 0 if that is not set."""
    value = (settings or current_settings()).get("AGENT_MAX_TOKENS", "").strip()
    if value and not (value.isdecimal() and int(value)):
        raise AgentError(f"AGENT_MAX_TOKENS must be a whole number such as 8000, not {value!r}.")
    return int(value or 0)


@dataclass(eq=False, repr=False)
class OptionalFields:
    """What the user has chosen. The client leaves out whatever the server refuses."""

    effort: str = ""
    max_tokens: int = field(default_factory=max_tokens_setting)


def send_with_fields(agent: Agent, request: Json) -> Json:
    """Make a request with the session's fields."""
    chosen = agent.session.state[OptionalFields]
    usual = HIGH_EFFORT_MAX_TOKENS if chosen.effort in HIGH_EFFORTS else MAX_TOKENS
    fields: Json = {"max_tokens": request.get("max_tokens") or chosen.max_tokens or usual}
    if agent.session.frontend.live and agent.is_lead and "tools" in request:  # it will be seen
        fields["thinking"] = {"type": "adaptive", "display": "summarized"}
    if chosen.effort:
        fields["output_config"] = {"effort": chosen.effort}
    return send(agent, request | fields)


def follow_fit(session: Session, fit: Fit) -> None:
    """Let a session hear what its client learns, and so compact in time for a small window."""

    def limit_history(tokens: int) -> None:
        session.token_limit = min(session.token_limit, tokens)

    session.state.put(fit)
    fit.warn = session.warn_once
    fit.limit_history = limit_history

"""Masking the passwords in git's config, which cannot be kept from commands."""

import re

from oneloop.agent.base.git import ask_git
from oneloop.agent.base.masking import masked_with
from oneloop.agent.base.secret_values import Secret
from oneloop.agent.core.state import Agent
from oneloop.agent.core.tool import ToolCall

# What comes before the host in https://user:password@host or https://token@host; or the header
# that a CI checkout stores.
_LOGIN = r"https?://([^\s/:@]*:[^\s/]+|[\w-]{20,})@|(?i:authorization: \w+) (\S+)"


def mask_git_logins(agent: Agent, call: ToolCall, text: str, failed: bool) -> str:
    """Mask git's passwords in the result of any call."""
    return without_git_logins(agent, text)


def without_git_logins(agent: Agent, text: str) -> str:
    """The text with a mask for each login that git's config has now."""
    may_have_one = "@" in text or "authorization" in text.lower()  # quicker than the search
    if not (may_have_one and re.search(_LOGIN, text)):
        return text
    found = re.findall(_LOGIN, ask_git(agent.workspace, "config", "--list"))
    logins = [in_url or in_header for in_url, in_header in found]
    return masked_with(text, [Secret(each, "[hidden: $GIT_LOGIN]") for each in logins])

"""The settings that a lesson needs to reach a real model."""

import io
import os
import re
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from oneloop.course import INSTALLED, ROOT, CourseError

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
_URL = "ANTHROPIC_BASE_URL"


def personal_file() -> Path:
    return Path.home() / ".config" / "oneloop" / ".env"


def layered_environment(root: Path = ROOT) -> dict[str, str]:
    """The real environment, over the course's .env, over ~/.config/oneloop/.env."""
    layers = [dict(os.environ), _set_in(root / ".env"), _set_in(personal_file())]
    environment = dict(os.environ)
    for layer in layers[1:]:
        # A blank value is unset, so a copied .env.example hides nothing beneath it.
        environment |= {name: layer[name] for name in layer if not _value(environment, name)}
    for name in KEYS:  # The two names are one setting, so both come from one layer.
        environment.pop(name, None)
    return environment | _key_for(_value(environment, _URL), layers)


def _key_for(url: str, layers: list[dict[str, str]]) -> dict[str, str]:
    """The key that is set beside this URL, or else one that is set beside no other."""
    with_key = list(filter(has_key, layers))
    for wanted in (url, ""):
        for layer in with_key:
            if _value(layer, _URL) == wanted:
                return {name: layer[name] for name in KEYS if name in layer}
    if with_key:
        raise CourseError(f"The key that is set is for another URL. Set a key beside {url}.")
    return {}


def _value(layer: dict[str, str], name: str) -> str:
    return layer.get(name, "").strip()


def _set_in(path: Path) -> dict[str, str]:
    """What a file sets. A line that was skipped could send the key to the wrong host, so stop."""
    values = read_env_file(path)
    text = path.read_text("utf-8-sig") if path.is_file() else ""
    for line in parse_stream(io.StringIO(text)):
        if line.error or (line.key and line.value is None):
            blanks = re.split(r"\S", line.original.string)[0].count("\n")
            raise CourseError(f"{path}, line {line.original.line + blanks}: write NAME=value.")
    return {name: value for name, value in values.items() if value and value.strip()}


def has_key(environment: dict[str, str]) -> bool:
    return any(environment.get(name, "").strip() for name in KEYS)


def no_key_message(root: Path = ROOT) -> str:
    demo, cure = "`oneloop demo`", f"put the line ANTHROPIC_API_KEY=... in {personal_file()}"
    if not INSTALLED:
        demo = f"`make demo` or {demo}"
        cure = f"copy .env.example to {root / '.env'} and fill in ANTHROPIC_API_KEY"
    return (
        "No API key is set. There are two ways on:\n"
        f"  Without a key, run {demo} to watch a scripted model.\n"
        f"  With a key, {cure}."
    )


def model_environment(root: Path = ROOT) -> dict[str, str]:
    """The same layers, for a run that is of no use without a key."""
    if not has_key(environment := layered_environment(root)):
        raise CourseError(no_key_message(root))
    return environment


def read_env_file(path: Path) -> dict[str, str | None]:
    try:
        return dotenv_values(path)
    except UnicodeDecodeError:
        raise CourseError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

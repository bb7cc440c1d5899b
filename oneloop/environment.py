"""The settings that a lesson needs to reach a real model."""

import os
from pathlib import Path

from dotenv import dotenv_values

from oneloop.course import ROOT, CourseError

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")


def model_environment(root: Path = ROOT) -> dict[str, str]:
    """The real environment, over the course's .env, over ~/.config/oneloop/.env."""
    personal = Path.home() / ".config" / "oneloop" / ".env"
    environment: dict[str, str] = {}
    for layer in (read_env_file(personal), read_env_file(root / ".env"), os.environ):
        # A blank value is unset, so a copied .env.example hides nothing beneath it.
        environment |= {name: value for name, value in layer.items() if value and value.strip()}
    if not any(key in environment for key in KEYS):
        raise CourseError(
            "No API key is set. There are two ways on:\n"
            "  Without a key, run `make demo` or `oneloop demo`, which use a scripted model.\n"
            f"  With a key, copy .env.example to {root / '.env'} and fill in ANTHROPIC_API_KEY."
        )
    return environment


def read_env_file(path: Path) -> dict[str, str | None]:
    try:
        return dotenv_values(path)
    except UnicodeDecodeError:
        raise CourseError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

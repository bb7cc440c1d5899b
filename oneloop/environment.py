"""The settings that a lesson needs to reach a real model."""

import os
from pathlib import Path

from dotenv import dotenv_values

from oneloop.course import INSTALLED, ROOT, CourseError

KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")


def personal_file() -> Path:
    return Path.home() / ".config" / "oneloop" / ".env"


def layered_environment(root: Path = ROOT) -> dict[str, str]:
    """The real environment, over the course's .env, over ~/.config/oneloop/.env."""
    environment = dict(os.environ)
    for path in (root / ".env", personal_file()):
        # The two names are one setting, or a file's key would go to the server meant for a token.
        settled = KEYS if has_key(environment) else ()
        for name, value in read_env_file(path).items():
            # A blank value is unset, so a copied .env.example hides nothing beneath it.
            unset = name not in settled and not environment.get(name, "").strip()
            if unset and value and value.strip():
                environment[name] = value
    return environment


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

"""Texts that are too long for the history go into files, which the model can read."""

import re
import secrets
from contextlib import suppress
from pathlib import Path

from oneloop.agent.base.files import state_folder, write_new
from oneloop.agent.base.masking import masked, masked_json
from oneloop.agent.base.text import MAX_RESULT_CHARS, clip
from oneloop.agent.core.state import Agent


def spill(agent: Agent, text: str, limit: int = MAX_RESULT_CHARS) -> str:
    """Move a long text to a file, and return its ends. This first step loses nothing."""
    if len(text) > limit:
        text = masked(text)  # before a cut can part a key
        with suppress(OSError, ValueError):  # with nowhere to save it, it is only clipped
            return f"The whole text is in {save_output(agent, text)}\n{clip(text, limit // 5)}"
    return text


def save_output(agent: Agent, text: str) -> Path:
    """Put a text in a new file that the model can read."""
    return save_outputs(agent, [text])[0]


def save_outputs(agent: Agent, texts: list[str]) -> list[Path]:
    """The same for many. Nobody knows a file's name until it is whole, so it needs no draft."""
    folder = state_folder(agent.session.root, ".agent/outputs")
    if folder.resolve() != folder and not agent.session.gate.trusted:
        raise OSError(f"{folder} is a link, in a folder that is not trusted.")
    paths = [folder / f"{secrets.token_hex(5)}.txt" for _ in texts]
    for path, text in zip(paths, masked_json(texts), strict=True):
        write_new(path, text)
    return paths


def is_saved_output(agent: Agent, path: Path) -> bool:
    """Whether a real path is that of a file which save_output made."""
    folders = agent.session.project_folders
    outputs = [(each / ".agent" / "outputs").resolve() for each in folders]  # it can be a link
    return path.parent in outputs and bool(re.fullmatch(r"[0-9a-f]{10}\.txt", path.name))

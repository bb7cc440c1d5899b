"""Masking a secret that a command may have read, between its arrival and our next look."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from oneloop.agent.base.masking import masked_with
from oneloop.agent.base.secret_values import Secret, secrets_in_variable

MAX_GLIMPSED_BYTES = 100_000  # of each file
MAX_GLIMPSED_FILES = 100  # in each folder
_SETTING = r"""(\w+)["']?[ \t]*[=:][ \t]*["']?([^\s"']+)"""  # TOKEN=x, or "token": "x"
_RANDOM = r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{12,}"  # 4f9a8b7c6d5e, but no word or URL
_KEY_LINE = re.compile(r"^[\w+/=-]{20,}(?=\r?$)", re.MULTILINE)  # as in a PEM file


class Glimpses:
    """The secrets in such files, for the rest of the session."""

    def __init__(self) -> None:
        self.secrets: list[Secret] = []

    def learn(self, paths: Iterable[Path]) -> None:
        found = set(self.secrets)
        for path in paths:
            for file in islice(path.rglob("*"), MAX_GLIMPSED_FILES) if path.is_dir() else [path]:
                found.update(_secrets_in(file))
        self.secrets = sorted(found, key=lambda secret: len(secret.text), reverse=True)

    def masked(self, text: str) -> str:
        return masked_with(text, self.secrets)


def _secrets_in(file: Path) -> Iterator[Secret]:
    """The settings whose names or values look secret, and the lines that look like a key's."""
    text = ""
    if file.is_file():  # and not a socket or a pipe
        with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as opened:
            text = opened.read(MAX_GLIMPSED_BYTES)
    for name, value in re.findall(_SETTING, text):
        yield from secrets_in_variable(name, value)
        if re.fullmatch(_RANDOM, value):
            yield Secret(value, f"[hidden: ${name}]")
    for line in _KEY_LINE.findall(text):
        if "=" not in line.rstrip("="):
            yield Secret(line, "[hidden: $KEY]")

"""A line of input, and how much it may do. That depends on how it came, and not on its text."""

import re
from typing import Literal, NamedTuple

# "!ls", but not "!!! It is broken", "![a picture](a.png)" or "!= 0".
_SHELL_LINE = re.compile(r"!(?![!=]|\[\S)")


class Line(NamedTuple):
    """Text for the lead. While one is being expanded, it is in `lead.state[Line]`."""

    text: str = ""
    # What a leading `!` or `/` is. "user": the user's own command. "unsure": a command that may
    # be somebody else's text, as it was piped or pasted. "none": just the start of a prompt.
    commands: Literal["user", "unsure", "none"] = "unsure"
    by_hand: bool = False  # all of it was typed, so to name a file in it is to allow that file

    @property
    def shell_command(self) -> str:
        """What follows its `!`, if it is such a command."""
        return self.text[1:] if self.commands != "none" and _SHELL_LINE.match(self.text) else ""

    @property
    def slash(self) -> tuple[str, str]:
        """Its name and arguments, if it is a slash command."""
        return split_slash(self.text) if self.commands != "none" else ("", "")

    @property
    def is_command(self) -> bool:
        """Whether it is for the harness, and not for the model."""
        return bool(self.shell_command or self.slash[0])


def split_slash(line: str) -> tuple[str, str]:
    """A command's name and arguments. `/usr/bin/x fails` has none: it is a prompt."""
    match = re.fullmatch(r"/([\w:-]+)(?:\s+(.*))?", line.strip(), re.DOTALL)
    return (match[1], match[2] or "") if match else ("", "")

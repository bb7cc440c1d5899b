"""A question as data, for a front end that offers buttons, or answers by a rule."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from oneloop.agent.core.tool import ToolCall

ChoiceKind = Literal["once", "always", "no"]
# The end of "Go on? (y: yes / n: no)", "Go on? (y/n)" or "Go on? [y/N]".
_LISTED = r"\s*\((\w+: .*)\)\s*\Z"
_YES_OR_NO = re.compile(r"\s*[(\[]y/n[)\]]\s*\Z", re.IGNORECASE)
_KINDS: dict[str, ChoiceKind] = {"a": "always", "always": "always", "n": "no", "no": "no"}


@dataclass(frozen=True)
class Choice:
    """One possible answer."""

    answer: str  # what a front end returns for it, and so what a person would type
    label: str
    kind: ChoiceKind  # a yes for this time, a yes that lasts, or a no


YES = Choice("y", "Yes", "once")
NO = Choice("n", "No", "no")


class Question(str):
    """The whole wording of a question, as a terminal prints it, with its parts as attributes."""

    heading: str  # the question itself, on one line
    details: str  # what the user must see in order to answer it
    choices: tuple[Choice, ...]
    call: ToolCall | None  # the call that waits for the answer, if there is one

    def __new__(
        cls,
        wording: str,
        heading: str,
        details: str = "",
        choices: Sequence[Choice] = (YES, NO),
        call: ToolCall | None = None,
    ) -> Self:
        question = super().__new__(cls, wording)
        question.heading = heading
        question.details = details
        question.choices = tuple(choices)
        question.call = call
        return question

    def asked_by(self, name: str) -> "Question":
        """The same question, from an agent that is not the lead."""
        heading = f"{name} asks: {self.heading}"
        return Question(f"{name} asks:\n{self}", heading, self.details, self.choices, self.call)


def as_question(text: str) -> Question:
    """Read a plain text. Unless its last line lists the answers, they are yes and no."""
    if isinstance(text, Question):
        return text
    listed = re.search(_LISTED, text)
    rest = text[: listed.start()] if listed else _YES_OR_NO.sub("", text)
    details, _, heading = rest.strip().rpartition("\n")
    choices = _read_choices(listed[1]) if listed else [YES, NO]
    return Question(text, heading, details, choices)


def _read_choices(listed: str) -> list[Choice]:
    """The answers in `y: yes / a: always allow it`. It is always possible to say no."""
    choices = []
    for answer, label in re.findall(r"(?:^| / )(\w+): (.+?)(?= / |$)", listed):
        kind = _KINDS.get(answer.lower(), "once")
        choices.append(Choice(answer, label[0].upper() + label[1:], kind))
    return choices if any(each.kind == "no" for each in choices) else [*choices, NO]

"""A strict stand-in for the Messages API that plays a script. See docs/scripted-api.md."""

from oneloop.api.cache import billed_input
from oneloop.api.models import MODELS, Model
from oneloop.api.request import Request, Result
from oneloop.api.script import Matched, Script
from oneloop.api.server import ScriptedAPI
from oneloop.api.standalone import serve
from oneloop.api.turn import (
    Turn,
    altered,
    broken,
    call,
    drop,
    fail,
    random_faults,
    refuse_images,
    say,
)

__all__ = [
    "MODELS",
    "Matched",
    "Model",
    "Request",
    "Result",
    "Script",
    "ScriptedAPI",
    "Turn",
    "altered",
    "billed_input",
    "broken",
    "call",
    "drop",
    "fail",
    "random_faults",
    "refuse_images",
    "say",
    "serve",
]

"""Counting tokens and dollars."""

import math
import threading
from collections import Counter
from dataclasses import dataclass, field

from oneloop.agent.base.messages import Json
from oneloop.agent.base.prices import PRICES, price

USAGE = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")


@dataclass(eq=False, repr=False)
class Meter:
    """What the whole session has used: lead, subagents, teammates and summaries."""

    budget: float = math.inf
    dollars: float | None = 0.0  # None once a model with no known price has answered
    usage: Counter[str] = field(default_factory=lambda: Counter(dict.fromkeys(USAGE, 0)))
    api_seconds: float = 0
    denials: list[Json] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, model: str, usage: Json, seconds: float) -> None:
        used = {kind: usage.get(kind) or 0 for kind in USAGE}
        with self.lock:
            self.usage.update(used)
            self.api_seconds += seconds
            known = self.dollars is not None and model in PRICES
            self.dollars = (self.dollars or 0) + price(model, *used.values()) if known else None

    def cost(self) -> str:
        return "cost unknown" if self.dollars is None else f"${self.dollars:.4f}"

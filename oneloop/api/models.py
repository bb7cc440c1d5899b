"""The models that the stand-in answers for, with the limits and cache prices of the real ones."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Model:
    context: int = 1_000_000
    output: int = 128_000
    cache_read: float = 0.05  # as a share of the price of an uncached token
    cache_minimum: int = 512


MODELS = {
    "claude-sonnet-5-6": Model(),
    "claude-opus-5-6": Model(),
    "claude-fable-5-2": Model(cache_read=0.025),
    "claude-haiku-5-5": Model(cache_read=0.1),
    "claude-sonnet-5-5": Model(),
    "claude-haiku-4-5": Model(context=200_000, output=64_000, cache_read=0.1, cache_minimum=4096),
}


def describe(name: str, model: Model) -> dict[str, Any]:
    """The answer to `models.retrieve`."""
    return {
        "type": "model",
        "id": name,
        "display_name": f"{name} (scripted)",
        "created_at": "1970-01-01T00:00:00Z",
        "lifecycle": "active",
        "max_input_tokens": model.context,
        "max_tokens": model.output,
    }

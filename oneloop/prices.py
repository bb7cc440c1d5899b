"""What the models cost. s17 stands alone and so has its own copy, which a test keeps the same."""

from typing import NamedTuple


class Price(NamedTuple):
    """Dollars for a million tokens, and a cache read's share of the price in."""

    input: float
    output: float
    read_share: float


PRICES = {
    "claude-sonnet-5-6": Price(2, 10, 0.05),
    "claude-opus-5-6": Price(4, 20, 0.05),
    "claude-fable-5-2": Price(8, 40, 0.025),
    "claude-haiku-5-5": Price(0.1, 0.5, 0.1),
    "claude-sonnet-5-5": Price(2, 10, 0.05),
    "claude-haiku-4-5": Price(1, 5, 0.1),
}
# A cache write, as a multiple of the price in.
WRITE_PRICE = {"ephemeral_5m_input_tokens": 1.25, "ephemeral_1h_input_tokens": 2.0}

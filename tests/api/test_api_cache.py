"""Prompt cache accounting."""

import itertools

import pytest
from test_api import BASH, serving, user

from oneloop.api import billed_input, call, say

MARK = {"type": "ephemeral"}
PAGE = "x" * 4000  # 1,000 tokens


def block(text, **mark):
    return {"type": "text", "text": text} | ({"cache_control": MARK | mark} if mark else {})


def split(reply):
    """Tokens read, written and uncached."""
    usage = reply.usage
    return usage.cache_read_input_tokens, usage.cache_creation_input_tokens, usage.input_tokens


@pytest.fixture
def served():
    with serving(itertools.repeat("Fine")) as (api, chat):
        chat.messages, chat.options["tools"] = [user(PAGE)], []
        yield api, chat


def test_nothing_is_cached_unasked_or_under_the_minimum(served):
    _, chat = served
    for _ in range(2):
        assert split(chat.create()) == (0, 0, 1000)
        assert split(chat.create(cache_control=MARK, messages=[user("abcd" * 511)])) == (0, 0, 511)
        assert split(chat.create(cache_control=MARK, model="claude-haiku-4-5")) == (0, 0, 1000)


def test_a_growing_conversation_pays_only_for_what_is_new(served):
    api, chat = served
    assert split(chat.round(PAGE, cache_control=MARK)) == (0, 1000, 0)
    assert split(chat.round(cache_control=MARK)) == (1000, 1001, 0)
    assert billed_input(api.requests) == pytest.approx(2001 * 1.25 + 1000 * 0.05)


def test_entries_are_written_only_at_breakpoints(served):
    _, chat = served
    chat.create(system=PAGE, cache_control=MARK)
    marked = [block(PAGE, ttl="5m")]
    assert split(chat.create(system=marked)) == (0, 1000, 1000)
    assert split(chat.create(system=marked, messages=[user("Else")])) == (1000, 0, 1)


@pytest.mark.parametrize(
    ("change", "read"),
    [
        ({"max_tokens": 7}, 2000),
        ({"messages": [user("y" + PAGE)]}, 1000),
        ({"tool_choice": {"type": "none"}}, 1000),
        ({"output_config": {"effort": "low"}}, 1000),
        ({"thinking": {"type": "adaptive", "display": "summarized"}}, 1000),
        (
            {
                "messages": [
                    user(PAGE),
                    user([{"type": "image", "source": {"type": "url", "url": "x"}}]),
                ]
            },
            1000,
        ),
        ({"tools": [BASH]}, 0),
        ({"model": "claude-opus-5-6"}, 0),
    ],
)
def test_a_change_loses_all_that_follows_it(served, change, read):
    _, chat = served
    chat.options |= {"system": [block(PAGE, ttl="5m")], "cache_control": MARK}
    chat.create()
    assert split(chat.create(**change))[0] == read


@pytest.mark.parametrize(("added", "read"), [(19, 1000), (20, 0)])
def test_a_read_looks_back_twenty_positions(served, added, read):
    _, chat = served
    chat.create(cache_control=MARK)
    chat.messages.append(user([block("more")] * added))
    assert split(chat.create(cache_control=MARK))[0] == read


def test_adjacent_calls_and_adjacent_results_count_once(served):
    api, chat = served
    api.play([sum([call("bash")] * 30, say()), "Done"])
    chat.round(cache_control=MARK)
    assert split(chat.round(cache_control=MARK))[0] == 1000


@pytest.mark.parametrize(("ttl", "life", "price"), [("5m", 300, 1.25), ("1h", 3600, 2)])
def test_an_entry_expires_unless_it_is_used(served, ttl, life, price):
    api, chat = served
    api.cache.clock = itertools.accumulate([0, life - 1, life - 1, life + 1]).__next__
    reads = [split(chat.create(cache_control=MARK | {"ttl": ttl}))[0] for _ in range(4)]
    assert reads == [0, 1000, 1000, 0]
    assert billed_input(api.requests[:1]) == 1000 * price

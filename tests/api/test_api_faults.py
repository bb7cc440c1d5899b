"""Errors with a code, and streams that stall or pass through an odd gateway."""

import itertools
import threading

import anthropic
import pytest
from test_api import Chat, said, serving

from oneloop.api import Request, ScriptedAPI, altered, broken, fail, random_faults
from oneloop.api.scriptfile import load

CAP = "enforced_spend_limit_reached"


def raw_stream(chat):
    create = chat.client.messages.with_streaming_response.create
    return create(messages=chat.messages, stream=True, **chat.options)


def event_names(response):
    lines = response.iter_lines()
    return (line.removeprefix("event: ") for line in lines if line.startswith("event: "))


def test_an_error_has_a_code_only_if_it_is_given_one():
    with serving([fail(429, error_code=CAP), fail(429)]) as (_, chat):
        for code in (CAP, None):
            with pytest.raises(anthropic.RateLimitError) as caught:
                chat.create()
            assert caught.value.error_code == code


def test_a_file_can_give_a_code_a_header_an_ending_and_a_stall(tmp_path):
    path = tmp_path / "script.yaml"
    path.write_text(f"""
turns:
  - fail: {{status: 429, error_code: {CAP}, headers: {{x-should-retry: "false"}}}}
  - {{stop_reason: max_tokens, ends_in_thinking: true}}
  - {{say: Hello, broken: stalled}}
""")
    script = load(path)
    with serving() as (api, chat):
        script.cue(api, script)
        with pytest.raises(anthropic.RateLimitError) as caught:
            chat.create()
        assert [block.type for block in chat.create().content] == ["thinking"]
        with pytest.raises(anthropic.APIConnectionError):  # with no stream, there are no pings
            chat.create()
    assert caught.value.error_code == CAP
    assert caught.value.response.headers["x-should-retry"] == "false"


def test_a_stalled_stream_pings_until_the_client_leaves():
    with serving([broken("Hello", "stalled"), "Again"]) as (api, chat):
        with raw_stream(chat) as response:
            names = list(itertools.islice(event_names(response), 12))
        assert said(chat.stream()) == "Again"
    assert names[0] == "message_start" and names[-3:] == ["ping"] * 3
    assert "message_delta" not in names and api.requests[0].reply is None


def test_a_stalled_stream_ends_with_the_server():
    before = set(threading.enumerate())
    with ScriptedAPI([broken("Hello", "stalled")]) as api:
        client = anthropic.Anthropic(base_url=api.url, api_key="key")
        chat = Chat(client)
        stream = chat.create(stream=True)
    assert set(threading.enumerate()) <= before
    stream.close()
    client.close()


def test_random_faults_never_stall():
    pick = random_faults(1, seed=1)
    seen = {pick(Request({})).broken for _ in range(300)}
    assert seen == {None, "overloaded", "early_close", "cut", "empty"}


def test_an_altered_stream_is_sent_as_changed_and_recorded_as_scripted():
    def change(events):
        events[0]["message"]["content"] = None
        events[0]["message"]["usage"]["cache_creation"].clear()
        return [events[0], "data: [DONE]\n\n"]

    with serving([altered("Hello", change)]) as (api, chat), raw_stream(chat) as response:
        sent = response.text()
    assert '"content": null' in sent and sent.endswith("}\n\ndata: [DONE]\n\n")
    assert api.requests[0].reply["content"][-1]["text"] == "Hello"
    assert api.requests[0].usage["cache_creation"]


def test_a_change_that_raises_is_a_problem():
    with (
        serving([altered("Hello", lambda events: 1 / 0)]) as (api, chat),
        pytest.raises(anthropic.BadRequestError, match="ZeroDivisionError"),
    ):
        chat.stream()
    assert len(api.problems) == 1

"""Scripts, routing, records and faults of the scripted API, seen through the real SDK."""

import base64
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import anthropic
import pytest
from pictures import picture

from oneloop.api import Result, ScriptedAPI, broken, call, drop, fail, random_faults, say

MODEL = "claude-sonnet-5-6"
BASH = {"name": "bash", "input_schema": {"type": "object"}}
PATIENCE = 60


def user(content):
    return {"role": "user", "content": content}


def image(data, kind="png"):
    encoded = base64.b64encode(data).decode()
    source = {"type": "base64", "media_type": f"image/{kind}", "data": encoded}
    return {"type": "image", "source": source}


class Chat:
    """The least that an agent does: keep the history, and answer every call."""

    def __init__(self, client, task="Do it.", **options):
        self.client, self.messages = client, [user(task)]
        self.options = {"model": MODEL, "max_tokens": 100, "tools": [BASH], **options}

    def create(self, **options):
        return self.client.messages.create(**{"messages": self.messages} | self.options | options)

    def stream(self):
        with self.client.messages.stream(messages=self.messages, **self.options) as stream:
            return stream.get_final_message()

    def round(self, output="ok", is_error=False, **options):
        reply = self.create(**options)
        results = [
            {"type": "tool_result", "tool_use_id": b.id, "content": output, "is_error": is_error}
            for b in reply.content
            if b.type == "tool_use"
        ]
        blocks = [block.to_dict() for block in reply.content]
        self.messages += [{"role": "assistant", "content": blocks}, user(results or output)]
        return reply


@contextmanager
def serving(*script, **options):
    with (
        ScriptedAPI(*script, **options) as api,
        anthropic.Anthropic(
            base_url=api.url,
            api_key="key",
            max_retries=0,
            http_client=anthropic.DefaultHttpxClient(trust_env=False),
        ) as client,
    ):
        yield api, Chat(client)


def said(reply):
    return reply.content[-1].text


@pytest.mark.parametrize("send", [Chat.create, Chat.stream])
def test_a_reply_arrives_whole_and_as_recorded(send):
    turn = say("Look", "naïve 日本") + call("bash", command="ls\n") + call("x", tool=[1, {"a": 2}])
    with serving([turn.but(thinking="Hmm")]) as (api, chat):
        reply = send(chat)
    assert [block.type for block in reply.content] == [
        "thinking",
        "text",
        "text",
        *["tool_use"] * 2,
    ]
    assert [block.to_dict() for block in reply.content] == api.requests[0].reply["content"]
    assert (reply.content[0].thinking, reply.content[4].input) == ("Hmm", {"tool": [1, {"a": 2}]})
    assert reply.stop_reason == "tool_use"
    assert reply.usage.to_dict() == api.requests[0].usage


@pytest.mark.parametrize("send", [Chat.create, Chat.stream])
def test_empty_plain_and_cut_off_replies(send):
    script = [say(), say("Hi", thinking=False), call("bash").but(stop_reason="max_tokens")]
    with serving(script) as (_, chat):
        empty, plain, cut = (send(chat) for _ in script)
    assert (empty.content, empty.stop_reason) == ([], "end_turn")
    assert [block.type for block in plain.content] == ["text"]
    assert cut.stop_reason == "max_tokens"


def test_a_request_is_recorded_with_what_is_new():
    with serving([say("Looking") + call("bash"), "Done"]) as (api, chat):
        chat.options["system"] = "Be brief."
        call_id = chat.round("boom", is_error=True).content[-1].id
        chat.messages.append(user("A reminder"))
        chat.create()
    request = api.requests[1]
    assert (request.system, request.tools, request.status) == ("Be brief.", ["bash"], 200)
    assert request.messages == chat.messages
    assert request.text == "Do it.\nLooking\nboom\nA reminder"
    assert request.new_text == "boom\nA reminder"
    assert request.results == [Result(call_id, "boom", True, "boom")]
    assert request.headers["Authorization"] == "Bearer key"


def test_a_long_run_can_let_go_of_the_bodies():
    seen = []
    options = {"keep_bodies": False, "on_request": lambda r: seen.append((r.status, r.text))}
    with serving(itertools.repeat(call("bash")), **options) as (api, chat):
        chat.round(), chat.round()
    assert seen == [(200, "Do it."), (200, "Do it.\n\nok")]
    assert api.requests[1].messages == []
    assert api.requests[1].results[0].text == "ok"
    assert api.unplayed() == []


def test_a_request_past_the_end_is_a_problem():
    with serving(["One"]) as (api, chat):
        chat.round()
        with pytest.raises(anthropic.BadRequestError, match="past the end"):
            chat.round()
    assert len(api.problems) == 1


@pytest.mark.parametrize(
    ("option", "met", "unmet"),
    [
        ("expect", ["bo", "om"], "Do it."),
        ("expect_not", "Do it.", "boom"),
        ("expect_system", "brief", "boom"),
        ("expect_history", ["Do it.", 'say "hi"'], "brief"),
        ("expect_nowhere", "toolu_", "brief"),
        ("expect_error", True, False),
    ],
)
def test_expectations(option, met, unmet):
    script = [call("bash", command='say "hi"'), say("A", **{option: met}), say(**{option: unmet})]
    with serving(script) as (api, chat):
        chat.options["system"] = "Be brief."
        chat.round("boom", is_error=True)
        assert said(chat.create()) == "A"
        with pytest.raises(anthropic.BadRequestError, match="Scripted turn 3"):
            chat.create()
    assert len(api.problems) == 1


def test_an_expected_error_must_come():
    with serving([call("bash"), say("A", expect_error=True)]) as (_, chat):
        chat.round()
        with pytest.raises(anthropic.BadRequestError, match="expected an error result"):
            chat.round()


def test_joining_turns_keeps_the_options_of_both():
    turn = say("A", expect="a", thinking=False) + call("bash").but(expect="b", note="Look")
    assert (turn.expect, turn.thinking, turn.note) == (("a", "b"), False, "Look")


def test_a_turn_waits_then_captures_then_repeats():
    waiting = say("Got {{id}}", after=r"job_\d", capture={"id": r"(job_\d)"})
    with serving([waiting, call("bash", ids=["{{id}} {{n}} {{x}}"]).but(repeat=2)]) as (api, chat):
        assert said(chat.round("job_1 job_2")) == "Waiting."
        assert said(chat.round()) == "Got job_2"
        assert chat.round().content[-1].input == {"ids": ["job_2 1 {{x}}"]}
        assert api.unplayed() == ["lead"]
        assert chat.round().content[-1].input == {"ids": ["job_2 2 {{x}}"]}
        assert api.unplayed() == []


def test_a_capture_that_finds_nothing_and_a_callable_that_raises_are_problems():
    with serving([say("A", capture={"id": "(job)"}), lambda request: 1 / 0]) as (api, chat):
        for cause in ("nothing matches", "ZeroDivisionError"):
            with pytest.raises(anthropic.BadRequestError, match=cause):
                chat.create()
    assert len(api.problems) == 2


def test_conversations_follow_their_own_scripts():
    scripts = {"Count": [call("bash"), "Seven"], "never": ["Unused"]}
    with serving([call("bash"), "Done"], scripts=scripts, summary=["Short"]) as (api, lead):
        child = Chat(lead.client, "Count the files.")
        lead.round(), child.round()
        assert said(lead.create(tool_choice={"type": "none"})) == "Short"
        assert said(child.create(tools=[], messages=[user("Count")])) == "Short"
        # After a compaction, only the ids of its calls tell whose history this is.
        for chat, opening in ((lead, "A summary: Count"), (child, "A summary")):
            chat.messages[0] = user(opening)
            del chat.messages[1]["content"][0]
        assert (said(child.create()), said(lead.create())) == ("Seven", "Done")
    names = [request.conversation for request in api.requests]
    assert names == ["lead", "Count", "summary", "summary", "Count", "lead"]
    assert api.unplayed() == ["never"]


def test_a_callable_may_wait_for_another_request():
    waiting, released = threading.Event(), threading.Event()

    def wait(request):
        waiting.set()
        return "Released" if released.wait(PATIENCE) else "Gave up"

    with serving([wait, "Second"]) as (_, chat), ThreadPoolExecutor() as pool:
        first = pool.submit(chat.create)
        assert waiting.wait(PATIENCE)
        assert said(chat.create()) == "Second"
        released.set()
        assert said(first.result()) == "Released"


def test_new_scripts_keep_the_records_and_the_cache():
    with serving([call("bash"), "Unused"]) as (api, chat):
        chat.options |= {"system": "x" * 4000, "cache_control": {"type": "ephemeral"}}
        chat.round()
        api.play(["Resumed"])
        assert said(chat.round()) == "Resumed"
    assert api.requests[1].usage["cache_read_input_tokens"] == api.requests[0].prompt_tokens
    assert api.unplayed() == []


def test_no_thread_outlives_the_server_though_a_client_is_still_connected():
    before = set(threading.enumerate())
    with ScriptedAPI(["Hello"]) as api:
        client = anthropic.Anthropic(base_url=api.url, api_key="key")
        Chat(client).create()
        assert len(set(threading.enumerate()) - before) == 2
    assert set(threading.enumerate()) <= before
    client.close()


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [
        (400, anthropic.BadRequestError, "invalid_request_error"),
        (413, anthropic.ContentTooLargeError, "request_too_large"),
        (429, anthropic.RateLimitError, "rate_limit_error"),
        (503, anthropic.InternalServerError, "api_error"),
        (529, anthropic.OverloadedError, "overloaded_error"),
    ],
)
def test_a_scripted_failure_is_no_problem(status, error, kind):
    turn = fail(status, "Not now", headers={"retry-after": "7"})
    with serving([turn]) as (api, chat), pytest.raises(error) as caught:
        chat.create()
    assert (caught.value.type, caught.value.api_message) == (kind, "Not now")
    assert caught.value.response.headers["retry-after"] == "7"
    assert (api.requests[0].status, api.problems) == (status, [])


@pytest.mark.parametrize(
    ("turn", "send", "error", "status"),
    [
        (drop(), Chat.create, anthropic.APIConnectionError, 0),
        (broken("Hello", "overloaded"), Chat.stream, anthropic.APIStatusError, 200),
        (broken("Hello", "cut"), Chat.stream, anthropic.APIConnectionError, 200),
        (broken("Hello", "empty"), Chat.stream, AssertionError, 200),
        (broken("Hello", "overloaded"), Chat.create, anthropic.OverloadedError, 529),
        (broken("Hello", "cut"), Chat.create, anthropic.APIConnectionError, 200),
        (broken("Hello", "early_close"), Chat.create, anthropic.APIConnectionError, 200),
        (broken("Hello", "empty"), Chat.create, anthropic.APIConnectionError, 200),
    ],
)
def test_a_broken_reply_raises_and_the_next_one_arrives(turn, send, error, status):
    with serving([turn, "Again"]) as (api, chat):
        with pytest.raises(error):
            send(chat)
        assert said(send(chat)) == "Again"
    assert (api.requests[0].status, api.requests[0].reply) == (status, None)


def test_an_early_close_silently_loses_part_of_a_call():
    with serving([broken(call("write", path="a", content="x" * 99), "early_close")]) as (_, chat):
        reply = chat.stream()
    assert (reply.stop_reason, reply.content[-1].input) == (None, {"path": "a"})


def test_random_faults_repeat_with_their_seed_and_use_up_no_turn():
    def outcomes(seed):
        with serving([say("{{n}}", repeat=40)], faults=random_faults(0.5, seed)) as (api, chat):
            answers = []
            while api.unplayed():
                with suppress(anthropic.APIError):
                    answers.append(said(chat.create()))
        assert answers == [str(n) for n in range(1, 41)]
        return [request.status for request in api.requests]

    first = outcomes(1)
    assert first == outcomes(1) != outcomes(2)
    assert set(first) == {0, 200, 429, 500, 529}


def test_counting_tokens_and_looking_up_a_model_use_up_no_turn():
    messages = [user([image(picture(300, 300)), {"type": "text", "text": "x" * 40}])]
    with serving(["Hello"], context_limit=500_000) as (api, chat):
        counted = chat.client.messages.count_tokens(model=MODEL, messages=messages)
        assert counted.input_tokens == 1510
        assert chat.client.models.retrieve(MODEL).max_input_tokens == 500_000
        assert chat.client.models.retrieve("claude-haiku-4-5").max_input_tokens == 200_000
        with pytest.raises(anthropic.NotFoundError):
            chat.client.models.retrieve("unknown")
    assert (api.requests, api.unplayed()) == ([], ["lead"])


def test_the_table_of_models_can_be_replaced():
    with serving(["Hello"], models=["local"]) as (_, chat):
        with pytest.raises(anthropic.NotFoundError):
            chat.create()
        assert chat.create(model="local").model == "local"

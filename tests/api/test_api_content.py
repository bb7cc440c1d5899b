"""The images, schemas and endings of a message that the scripted API refuses."""

import subprocess
import sys
from unittest import mock

import anthropic
import pytest
from pictures import picture, truncated
from PIL import Image
from test_api import BASH, MODEL, Chat, image, said, serving, user
from test_api_rules import HI, calls, result, text

from oneloop.api import call, fail, refuse_images, say, schemas
from oneloop.course import ROOT

DOT = image(picture(1, 1))
STRING = {"type": "string"}
PAIR = {"type": "array", "items": [STRING, STRING]}


def refusal(chat, **options):
    with pytest.raises(anthropic.BadRequestError) as caught:
        chat.create(**options)
    return caught.value


def taking(properties, **more):
    return [BASH | {"input_schema": {"type": "object", "properties": properties, **more}}]


def test_images_of_each_type_are_accepted_up_to_the_limit():
    blocks = [image(picture(8000, 1, kind), kind) for kind in ("png", "jpeg", "gif", "webp")]
    with serving(["Seen"]) as (api, chat):
        assert said(chat.create(messages=[user(blocks)])) == "Seen"
    assert api.requests[0].images == blocks


def test_each_image_that_is_too_large_is_named():
    tall, wide = image(picture(1, 8001)), image(picture(9000, 1, "jpeg"), "jpeg")
    messages = [user([DOT, tall]), calls("a"), user([result("a", [text("x"), wide])])]
    with serving(["Unused"]) as (api, chat):
        error = refusal(chat, messages=messages)
    assert error.error_code == "image_dimensions_too_large"
    assert error.details.paths == ["messages.0.content.1", "messages.2.content.0.content.1"]
    assert error.details.max_side_length_pixels == 8000
    assert api.problems == [f"request 1 (lead): {error.api_message}"]


def test_an_image_too_large_for_pillow_to_open_is_too_large(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    with serving() as (_, chat):
        error = refusal(chat, messages=[user([image(picture(10, 10))])])
    assert error.error_code == "image_dimensions_too_large"


def test_the_limit_falls_once_a_request_has_more_than_twenty_images():
    fits, over = image(picture(2000, 1)), image(picture(2001, 1))
    with serving([say("Seen", repeat=2)]) as (_, chat):
        chat.create(messages=[user([over, *[DOT] * 19])])
        chat.create(messages=[user([fits, *[DOT] * 20])])
        error = refusal(chat, messages=[user([over, *[DOT] * 20])])
    assert error.details.max_side_length_pixels == 2000
    assert error.details.paths == ["messages.0.content.0"]


def test_each_image_that_cannot_be_decoded_is_named():
    only_a_signature = image(b"\x89PNG\r\n\x1a\n" + b"\0" * 100)
    mislabelled = image(picture(1, 1), "jpeg")
    not_base64 = DOT | {"source": DOT["source"] | {"data": "naïve!"}}
    blocks = [DOT, only_a_signature, image(truncated()), mislabelled, not_base64]
    with serving() as (_, chat):
        error = refusal(chat, messages=[user(blocks)])
    assert error.error_code == "media_processing_failed"
    assert error.details.paths == [f"messages.0.content.{index}" for index in (1, 2, 3, 4)]


def test_a_gateway_leaves_out_every_code():
    messages = [user([image(picture(1, 9000))])]
    with serving([fail(400, error_code="scripted")], error_codes=False) as (_, chat):
        errors = [refusal(chat, messages=messages), refusal(chat)]
        with pytest.raises(anthropic.BadRequestError) as caught:
            chat.client.messages.count_tokens(model=MODEL, messages=messages)
    assert [(e.error_code, e.details) for e in [*errors, caught.value]] == [(None, None)] * 3
    assert "8000 pixels" in errors[0].api_message


def test_a_model_that_reads_only_text_refuses_any_image_and_that_is_no_problem():
    with serving(["Words"], faults=refuse_images()) as (api, chat):
        error = refusal(chat, messages=[HI, calls("a"), user([result("a", [DOT])])])
        assert said(chat.create()) == "Words"
    assert "image" in error.api_message and not api.problems


def test_an_image_and_a_tool_are_each_read_once():
    with (
        serving([call("bash").but(repeat=3)]) as (_, chat),
        mock.patch.object(Image, "open", wraps=Image.open) as opening,
        mock.patch.object(schemas, "_walk", wraps=schemas._walk) as walking,
    ):
        chat.messages = [user([DOT])]
        for _ in range(3):
            chat.round()
    assert (opening.call_count, walking.call_count) == (1, 1)


def test_pillow_is_not_loaded_without_an_image():
    code = """
import json, sys, http.client
from oneloop.api import ScriptedAPI

body = {"model": sys.argv[1], "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}]}
headers = {"x-api-key": "key", "anthropic-version": "2023-06-01"}
with ScriptedAPI(["Hello"]) as api:
    link = http.client.HTTPConnection("127.0.0.1", api.port)
    link.request("POST", "/v1/messages", json.dumps(body), headers)
    print(link.getresponse().status, "PIL" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", code, MODEL], cwd=ROOT, text=True)
    assert printed == "200 False\n"


BAD_SCHEMAS = {
    "brackets": (taking({"filter[name]": STRING}), "input_schema.properties: Property keys"),
    "long name": (taking({"a" * 65: STRING}), "Property keys"),
    "empty name": (taking({"": STRING}), "Property keys"),
    "newline after a name": (taking({"a\n": STRING}), "Property keys"),
    "inner name": (taking({"a": {"items": {"properties": {"$b": STRING}}}}), "a.items.properties:"),
    "list of properties": (taking(["a"]), "valid dictionary"),
    "tuple": (taking({"a": PAIR}), "properties.a.items: JSON schema is invalid"),
    "tuple in a branch": (taking({"a": {"anyOf": [STRING, PAIR]}}), "a.anyOf.1.items:"),
    "tuple in a definition": (taking({}, **{"$defs": {"Pair": PAIR}}), "$defs.Pair.items:"),
    "oneOf at the root": (taking({}, oneOf=[{}]), "top level"),
    "allOf at the root": (taking({}, allOf=[{}]), "top level"),
}


@pytest.mark.parametrize(("tools", "fragment"), BAD_SCHEMAS.values(), ids=BAD_SCHEMAS)
def test_a_bad_schema_is_refused_every_time_though_the_tool_was_once_good(tools, fragment):
    with serving(["Hello"]) as (_, chat):
        chat.create()
        for _ in range(2):
            assert fragment in refusal(chat, tools=tools).api_message


def test_names_and_data_that_look_like_keywords_are_accepted():
    properties = {
        "a" * 64: {"type": "array", "prefixItems": [STRING], "items": False},
        "x-Y_0.z": {"oneOf": [STRING, True], "default": {"items": [], "pattern": "x"}},
        "properties": {"type": "object", "$comment": "Not a name"},
        "pattern": STRING,
    }
    with serving(["Hello"], strict_patterns=True) as (_, chat):
        assert said(chat.create(tools=taking(properties))) == "Hello"


@pytest.mark.parametrize(
    ("pattern", "refused"),
    [
        (r"\S", True),
        ("^a", True),
        ("a$", True),
        (r"^\S+$", True),
        ("^a$", False),
        (r"^\\S$", False),
    ],
)
def test_a_pattern_is_refused_only_when_asked_for(pattern, refused):
    tools = taking({"a": {"anyOf": [STRING | {"pattern": pattern}]}})
    with serving(["Hello"]) as (_, chat):
        chat.create(tools=tools)
    with serving(["Hello"], strict_patterns=True) as (_, chat):
        if refused:
            assert "a.anyOf.0.pattern:" in refusal(chat, tools=tools).api_message
        else:
            chat.create(tools=tools)


@pytest.mark.parametrize("send", [Chat.create, Chat.stream])
@pytest.mark.parametrize(
    ("turn", "kinds"), [(say(), ["thinking"]), (say("So"), ["thinking", "text", "thinking"])]
)
def test_a_reply_that_ends_in_thinking_cannot_be_sent_back_as_it_is(send, turn, kinds):
    cut = turn.but(stop_reason="max_tokens", ends_in_thinking=True)
    with serving([cut, "Hello"]) as (_, chat):
        blocks = [block.to_dict() for block in send(chat).content]
        assert [block["type"] for block in blocks] == kinds
        chat.messages += [{"role": "assistant", "content": blocks}, HI]
        assert refusal(chat).api_message.startswith("messages.1: The final block")
        blocks.append(text("More"))  # its signature is good
        assert said(chat.create()) == "Hello"


def test_a_blank_reply_has_thinking_only_when_asked_for():
    script = [say(""), say(" \n"), say("") + call("bash"), say("", thinking="Hmm")]
    with serving(script) as (_, chat):
        firsts = [chat.create().content[0].type for _ in script]
    assert firsts == ["text", "text", "thinking", "thinking"]

"""Our request as theirs, and our history as the Messages API can still take it."""

import json

from oneloop.agent.model.chat.kept import MARK, details_in, signature_for, without_kept
from oneloop.agent.model.chat.request import chat_request

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
TOOL = {"name": "f", "description": "Do.", "input_schema": {"type": "object"}}


def text(words):
    return {"type": "text", "text": words}


def use(name, **more):
    return {"type": "tool_use", "id": name, "name": "f", "input": {"é": 1}, **more}


def result(name, content, **more):
    return {"type": "tool_result", "tool_use_id": name, "content": content, **more}


def translated(*entries, **fields):
    messages = [{"role": role, "content": content} for role, content in entries]
    return chat_request({"model": "m", "max_tokens": 9, "messages": messages, **fields})


def test_only_fields_that_the_wire_has_are_sent():
    ours = {"cache_control": {"type": "ephemeral"}, "thinking": {"type": "adaptive"}, "tools": []}
    cached = [text("Be brief.") | {"cache_control": {"type": "ephemeral"}}]
    assert translated(("user", "Hi."), system=cached, output_config={"effort": "low"}, **ours) == {
        "model": "m",
        "max_tokens": 9,
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Hi."},
        ],
        "stream": True,
        "stream_options": {"include_usage": True},
        "reasoning_effort": "low",
    }


def test_a_learners_other_fields_have_their_counterparts():
    choice = {"type": "any", "disable_parallel_tool_use": True}
    sent = translated(("user", "Hi."), tools=[TOOL], tool_choice=choice, stop_sequences=["END"])
    assert (sent["tool_choice"], sent["parallel_tool_calls"]) == ("required", False)
    assert sent["stop"] == ["END"]
    assert sent["tools"][0]["function"]["parameters"] == TOOL["input_schema"]


def test_each_result_is_a_message_and_a_failure_says_so_in_its_text():
    results = [result("a", "Fine."), result("b", "No such file.", is_error=True), text("News.")]
    history = [("user", "Hi."), ("assistant", [use("a"), use("b")]), ("user", results)]
    _, reply, first, second, news = translated(*history, ("user", "More."))["messages"]
    assert [each["function"]["arguments"] for each in reply["tool_calls"]] == ['{"é": 1}'] * 2
    assert first == {"role": "tool", "tool_call_id": "a", "content": "Fine."}
    assert "error" in second["content"] and second["content"].endswith("No such file.")
    assert news == {"role": "user", "content": "News.\nMore."}


def test_an_image_in_a_result_follows_all_the_results_with_the_name_of_its_call():
    results = [result("first", [text("a.png"), IMAGE]), result("second", "Fine.")]
    history = [("assistant", [use("first"), use("second")]), ("user", results)]
    _, first, second, user = translated(*history)["messages"]
    assert first["content"].startswith("a.png\n") and second["role"] == "tool"
    label, image = user["content"]
    assert "first" in label["text"]
    assert image == {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def test_anthropics_thinking_is_not_sent_to_another_server():
    thought = {"type": "thinking", "thinking": "SECRET", "signature": "SIGNED"}
    [reply] = translated(("assistant", [thought, text("Hi.")]))["messages"]
    assert reply == {"role": "assistant", "content": "Hi."}


def test_only_what_was_kept_is_taken_out_for_the_messages_api():
    theirs = {"type": "thinking", "thinking": "", "signature": signature_for([{"data": "x"}])}
    anthropics = {"type": "thinking", "thinking": "", "signature": "SIGNED"}
    call = use("a", input={MARK: "an input of that name"})
    content = [theirs, anthropics, text(f'"{MARK}"'), call | {MARK: {"extra_content": 1}}]
    body = json.dumps({"messages": [{"role": "assistant", "content": content}]}).encode()
    [reply] = json.loads(without_kept(body))["messages"]
    assert reply["content"] == [anthropics, text(f'"{MARK}"'), call]


def test_a_damaged_signature_holds_no_details():
    assert details_in({"signature": signature_for([{"data": "x"}])[:-6]}) == []

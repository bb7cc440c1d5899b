"""s01: a reply that ends in thinking, which the API would not take back."""

import pytest

from oneloop.api import call, say

CUT = {"stop_reason": "max_tokens", "ends_in_thinking": True}
REPLIES = {
    "only thinking": say(**CUT),
    "thinking, then empty text": say("", thinking="Hmm", stop_reason="max_tokens"),
    "thinking, then blank text, uncut": say("\n\n", thinking="Hmm"),
    "two thinking blocks": say("", thinking="Hmm", **CUT),
}


@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_the_conversation_goes_on_after_a_reply_that_is_only_thinking(agent, reply):
    run = agent.talk(["one", "two"], reply, call("bash", command="true"), "Still here.")
    assert "Still here." in run.stdout


def test_the_words_ahead_of_the_last_thinking_are_kept(agent):
    run = agent.talk(["one", "two"], say("FIRST HALF", **CUT))
    assert "FIRST HALF" in run.requests[-1].text


def test_a_call_ahead_of_the_last_thinking_is_answered(agent):
    run = agent.run(call("bash", command="true").but(**CUT), "Still here.")
    assert len(run.results) == 1 and "Still here." in run.stdout


def test_thinking_that_is_not_last_goes_back_as_it_came(agent):
    first, second = agent.talk(["one", "two"], say("Words.", thinking="Hmm")).requests
    assert second.messages[1]["content"] == first.reply["content"]

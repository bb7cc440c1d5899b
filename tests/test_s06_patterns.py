"""s06: schemas that a local server can turn into a grammar, and text that must not be blank."""

from oneloop.api import call

# For each tool, the lesson that brings it, and a call with some text where a blank makes no sense.
NEEDS_TEXT = [
    (6, lambda text: call("task", prompt=text)),
    (9, lambda text: call("remember", note=text)),
    (10, lambda text: call("create_task", subject=text)),
    (12, lambda text: call("send_message", to="lead", content=text)),
    (15, lambda text: call("schedule_cron", cron="0 0 29 2 *", prompt=text)),
]


def calls_with(lesson, text):
    return [make(text) for since, make in NEEDS_TEXT if since <= lesson.number]


def test_llama_server_accepts_the_tools_of_every_kind_of_agent(agent, lesson):
    turns = [call("task", prompt="CHILD")]
    scripts = {"CHILD": ["Child here."]}
    if lesson.number >= 12:
        turns.append(call("spawn_teammate", name="ada", prompt="MATE", require_plan=False))
        scripts["MATE"] = ["Mate here."]
    run = agent.run(*turns, scripts=scripts, strict_patterns=True)
    assert all(run.of(name)[0].tools for name in scripts)


def test_blank_text_is_still_refused(agent, lesson):
    blanks = ["", " ", "\n\t ", "\u00a0\u2003"]
    turns = [turn for text in blanks for turn in calls_with(lesson, text)]
    run = agent.run(*turns)
    assert run.errors == [True] * len(turns)
    assert len(run.api.requests) == len(turns) + 1  # no subagent was started


def test_text_with_blanks_in_and_around_it_is_accepted(agent, lesson):
    turns = calls_with(lesson, "\n CHILD, one\n\ntwo ")
    run = agent.run(*turns, scripts={"CHILD": ["Child here."]})
    assert run.errors == [False] * len(turns)

"""s05: a checklist, and a reminder when it goes stale."""

import json

import pytest
from harness import only_grows

from oneloop.api import call

WORK = call("bash", command="true")


def items(**statuses):
    return [{"content": content, "status": status} for content, status in statuses.items()]


def todos(**statuses):
    return call("todo_write", todos=items(**statuses))


def reminded(run):
    """The numbers of the requests that carry a new reminder."""
    return [n for n, request in enumerate(run.requests) if "<reminder>" in request.new_text]


@pytest.mark.core
def test_the_model_and_the_user_both_see_the_list_unasked(agent):
    run = agent.run(todos(parse="in_progress", document="pending"), mode="default")
    assert run.errors == [False] and "document" in run.results[0].text and "document" in run.stderr


def test_the_list_is_shown_and_needs_no_permission(agent):
    run = agent.run(todos(parse="in_progress", document="pending"), mode="plan")
    assert run.errors == [False] and "parse" in run.stderr and "document" in run.stderr


@pytest.mark.core
def test_each_call_replaces_the_whole_list(agent):
    run = agent.run(todos(parse="pending"), todos(document="pending"), *[WORK] * 5)
    assert "document" in run.requests[-1].new_text and "parse" not in run.requests[-1].new_text


def test_a_list_sent_as_a_string_is_accepted(agent):
    run = agent.run(call("todo_write", todos=json.dumps(items(parse="pending"))))
    assert run.errors == [False] and "parse" in run.results[0].text


@pytest.mark.parametrize(
    "bad",
    [
        items(a="in_progress", b="in_progress"),
        items(a="done"),
        [{"content": " ", "status": "pending"}],
        [{"status": "pending"}],
        "not json",
        items(a="pending") * 101,
    ],
)
def test_a_bad_list_is_refused_and_the_old_one_stays(agent, bad):
    run = agent.run(todos(parse="pending"), call("todo_write", todos=bad), *[WORK] * 4)
    assert run.errors[:2] == [False, True] and "parse" in run.requests[-1].new_text


@pytest.mark.core
def test_a_reminder_comes_after_the_results_and_changes_nothing_earlier(agent):
    run = agent.run(todos(parse="pending"), *[WORK] * 11)
    assert reminded(run) == [6, 11]
    blocks = [block for each in run.requests[6].new_messages for block in each["content"]]
    assert [block["type"] for block in blocks] == ["tool_result", "text"]
    assert only_grows(run.requests)


@pytest.mark.core
def test_an_update_puts_the_reminder_off(agent):
    assert not reminded(agent.run(*[todos(parse="pending"), *[WORK] * 4] * 3))


@pytest.mark.core
@pytest.mark.parametrize("first", [WORK, todos(), todos(parse="completed")])
def test_with_nothing_open_there_is_no_reminder(agent, first):
    assert not reminded(agent.run(first, *[WORK] * 12))


def test_a_list_that_is_partly_done_still_gets_its_reminder(agent):
    assert reminded(agent.run(todos(parse="completed", document="pending"), *[WORK] * 5)) == [6]


@pytest.mark.inside
def test_each_status_looks_different(agent):
    run = agent.run(*(todos(parse=status) for status in ("pending", "in_progress", "completed")))
    assert len({result.text for result in run.results}) == 3


@pytest.mark.inside
def test_the_user_sees_the_checklist_itself_and_not_only_the_call(agent):
    run = agent.run(todos(parse="in_progress", document="pending"))
    assert run.results[0].text in run.stderr

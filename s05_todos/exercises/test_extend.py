"""s05, extended: an answer with items open is sent back, once."""

from oneloop.api import call


def todos(**statuses):
    items = [{"content": content, "status": status} for content, status in statuses.items()]
    return call("todo_write", todos=items)


def sent_back(run):
    """The numbers of the requests that ask about open items."""
    return [n for n, request in enumerate(run.requests) if "<unfinished>" in request.new_text]


def test_an_early_answer_is_sent_back_with_the_open_items(agent):
    plan = todos(PARSE="completed", TEST="in_progress", SHIP="pending")
    run = agent.run(plan, "Too early.", todos(SHIP="completed"), "Now done.")
    assert sent_back(run) == [2] and run.stdout.strip() == "Now done."
    asked = run.requests[2].new_text
    assert "TEST" in asked and "SHIP" in asked and "PARSE" not in asked


def test_it_happens_once_for_each_prompt_and_only_with_items_open(agent):
    first, second = [todos(SHIP="pending"), "Early.", "I need you."], ["Early.", "I still do."]
    run = agent.talk(["one", "two", "three"], *first, *second, todos(SHIP="completed"), "Shipped.")
    assert sent_back(run) == [2, 4]
    assert run.stdout.splitlines() == ["I need you.", "I still do.", "Shipped."]


def test_no_reminder_comes_on_top_of_it(agent):
    run = agent.run(todos(SHIP="pending"), *[call("glob", pattern="*")] * 4, "Too early.")
    assert sent_back(run) == [6] and not run.ever_sent("<reminder>")

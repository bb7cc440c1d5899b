"""s12, extended: mail to everyone."""

from oneloop.api import call

TO_ALL = call("send_message", to="all", content="BIG NEWS")


def spawn(name):
    return call("spawn_teammate", name=name, prompt=name.upper(), require_plan=False)


def copies(run):
    """How often the lead, Ada and Bob have each read the letter."""
    return [run.of(name)[-1].user_text.count("BIG NEWS") for name in ("lead", "ADA", "BOB")]


def test_the_lead_reaches_every_teammate_once(agent):
    run = agent.run(spawn("ada") + spawn("bob") + TO_ALL, scripts={"ADA": [], "BOB": []})
    assert copies(run) == [0, 1, 1]
    assert "ada" in run.results[2].text and "bob" in run.results[2].text


def test_a_teammate_reaches_the_others_and_the_lead(agent):
    run = agent.run(spawn("bob") + spawn("ada"), scripts={"ADA": [TO_ALL], "BOB": []})
    assert copies(run) == [1, 0, 1]


def test_with_no_team_it_is_an_error(agent):
    run = agent.run(TO_ALL)
    assert run.errors == [True] and "nobody" in run.results[0].text


def test_the_name_is_offered_and_reserved(agent):
    run = agent.run(spawn("all") + spawn("All"))
    (tool,) = [each for each in run.requests[0].body["tools"] if each["name"] == "send_message"]
    assert run.errors == [True, True] and "`all`" in tool["description"]

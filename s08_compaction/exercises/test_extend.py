"""s08, extended: a loaded skill is never cleared, and a summary names it."""

from oneloop.api import call, say

SMALL = {"env": {"AGENT_COMPACT_TOKENS": "12000"}, "summary": ["SUMMARY"]}
BODY = "Check twice. " * 100 + "Then ship."
READ = call("read_file", path="page.txt")
CHATTER = say("x" * 4000) + call("glob", pattern="*.py")  # only a summary can shrink this


def load(agent, name):
    agent.write(f"skills/{name}/SKILL.md", f"---\ndescription: A skill.\n---\n{BODY}\n")
    return call("load_skill", name=name)


def test_clearing_spares_a_skill_and_not_its_neighbour(agent):
    agent.write("page.txt", "x" * 2000)
    agent.write("log.txt", "OLD LOG " * 200)
    first = load(agent, "deploy") + call("read_file", path="log.txt")
    run = agent.run(first, *[READ] * 20, **SMALL)
    assert not run.of("summary") and "OLD LOG" not in run.requests[-1].text
    assert BODY in run.requests[-1].text


def test_every_summary_names_the_loaded_skills(agent):
    loads = [load(agent, name) for name in ("review", "deploy", "review")]
    run = agent.run(*loads, call("load_skill", name="missing"), *[CHATTER] * 25, **SMALL)
    assert len(run.of("summary")) >= 2 and BODY not in run.requests[-1].text
    assert run.requests[-1].text.count("<skills>deploy, review</skills>") == 1


def test_there_is_no_tag_until_a_skill_is_loaded(agent):
    run = agent.run(*[CHATTER] * 12, load(agent, "deploy"), *[CHATTER] * 12, **SMALL)
    assert "SUMMARY" in run.requests[12].text and "<skills>" not in run.requests[12].text
    assert "<skills>deploy</skills>" in run.requests[-1].text

"""s09, extended: a note can be forgotten."""

from oneloop.api import call

MEMORY = ".agent/MEMORY.md"


def forget(text):
    return call("forget", text=text)


def test_one_note_goes_and_every_other_byte_stays(agent):
    memory = agent.write(MEMORY, "\ufeff# Notes\r\n- Deploy on Fridays.\r\n\r\n- Tabs.")
    run = agent.run(forget("fridays"))
    assert run.errors == [False] and "Deploy on Fridays." in run.results[0].text
    assert memory.read_bytes().decode() == "\ufeff# Notes\r\n\r\n- Tabs."


def test_two_matches_are_refused_unless_one_is_exact(agent):
    memory = agent.write(MEMORY, notes := "- Use make\n- Use make test\n- Use make\n")
    run = agent.run(forget("make"))
    assert run.errors == [True] and "Use make test" in run.results[0].text
    assert memory.read_text() == notes
    assert agent.run(forget("Use make")).errors == [False]
    assert memory.read_text() == "- Use make test\n"


def test_with_nothing_to_forget_it_is_an_error(agent):
    note = call("remember", note="Use tabs.")
    run = agent.run(forget("tabs"), note, forget("spaces"), forget(" "), forget("tabs"))
    assert run.errors == [True, False, True, True, False]


def test_it_needs_permission(agent):
    agent.write(MEMORY, "- Tabs.\n")
    assert agent.run(forget("Tabs"), mode="default").errors == [True]
    agent.write(".claude/settings.json", {"permissions": {"allow": ["forget"]}})
    assert agent.run(forget("Tabs"), mode="default").errors == [False]

"""s07, extended: a loaded skill names the files that come with it."""

from oneloop.api import call


def load(agent, *files):
    agent.write("skills/deploy/SKILL.md", "---\ndescription: Ship it.\n---\nBODY\n")
    for name in files:
        agent.write(f"skills/deploy/{name}", "CONTENT")
    return agent.run(call("load_skill", name="deploy"), mode="default")


def listed(run):
    return [line[2:] for line in run.results[0].text.splitlines() if line.startswith("- ")]


def test_the_names_come_with_the_body_and_the_content_does_not(agent):
    run = load(agent, "steps.md", "scripts/check.sh")
    assert listed(run) == ["scripts/check.sh", "steps.md"] and "BODY" in run.results[0].text
    assert "steps.md" not in run.requests[0].system and not run.ever_sent("CONTENT")


def test_a_list_is_cut_after_twenty_and_says_so(agent):
    names = [f"{number:02}.txt" for number in range(25)]
    whole, cut = load(agent, *names[:20]), load(agent, *names)
    assert listed(whole) == listed(cut) == names[:20]
    assert whole.results[0].text.endswith("19.txt") and "and 5 more" in cut.results[0].text


def test_a_private_file_is_not_named(agent):
    agent.write(".claude/settings.json", {"permissions": {"deny": ["Read(*.key)"]}})
    assert listed(load(agent, ".env", "server.key", "steps.md")) == ["steps.md"]


def test_a_linked_skill_is_listed_but_not_a_link_that_leads_out_of_it(agent, workspace):
    shared = agent.write("../shared/deploy/steps.md", "CONTENT").parent
    (shared / "out.txt").symlink_to(agent.write("../private.txt", "CONTENT"))
    (workspace / "skills").mkdir()
    (workspace / "skills/deploy").symlink_to(shared)
    assert listed(load(agent)) == ["steps.md"]

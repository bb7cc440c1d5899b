"""s17: every command file and skill can be reached by name."""

from oneloop.api import call


def bodies_sent(run):
    return [request.new_text.split()[0] for request in run.requests]


def skill(agent, folder, name, body, more=""):
    text = f"---\nname: {name}\ndescription: Helps.\n{more}\n---\n{body}"
    agent.write(f".claude/skills/{folder}/SKILL.md", text)


def test_a_command_in_a_folder_has_the_folder_in_its_name(agent):
    files = {"flow": "TOP", "flow/flow": "INNER", "web/test": "WEB", "api/test": "API"}
    for name, body in (files | {"ops/db/reset": "DEEP"}).items():
        agent.write(f".claude/commands/{name}.md", body)
    run = agent.talk(["/flow", "/flow:flow", "/web:test", "/api:test", "/ops:db:reset", "/help"])
    assert bodies_sent(run) == ["TOP", "INNER", "WEB", "API", "DEEP"] and "/flow:flow" in run.stdout


def test_a_short_name_that_nothing_else_has_still_works(agent):
    agent.write(".claude/commands/ops/deploy.md", "DEPLOY")
    assert bodies_sent(agent.talk(["/deploy"])) == ["DEPLOY"]


def test_a_skill_answers_to_its_name_and_to_its_folder(agent):
    skill(agent, "pdf", "pdf-tools", "INSTRUCTIONS")
    assert bodies_sent(agent.talk(["/pdf-tools", "/pdf"])) == ["INSTRUCTIONS"] * 2
    run = agent.run(*(call("load_skill", name=name) for name in ("pdf-tools", "pdf")))
    assert all("INSTRUCTIONS" in result.text for result in run.results)


def test_a_folders_name_never_hides_the_skill_that_has_that_name(agent):
    skill(agent, "a", "b", "NAMED-B")
    skill(agent, "b", "a", "NAMED-A")
    assert bodies_sent(agent.talk(["/a", "/b"])) == ["NAMED-A", "NAMED-B"]


def test_a_folders_name_is_no_way_round_what_keeps_a_skill_from_the_model(agent):
    skill(agent, "one", "manual", "SECRET", more="disable-model-invocation: true")
    skill(agent, "two", "denied", "SECRET")
    agent.write(".claude/settings.json", {"permissions": {"deny": ["Skill(denied)"]}})
    run = agent.run(*(call("load_skill", name=name) for name in ("one", "two")))
    assert run.errors == [True, True] and not run.ever_sent("SECRET")

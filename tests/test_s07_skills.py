"""s07: a line for each skill up front, and the body on request."""

import shutil

import pytest
from harness import only_grows

from oneloop.api import call
from oneloop.course import find_lesson

SKILL = "---\nname: deploy\ndescription: Ship it.\n---\nBODY\n"
LOAD = call("load_skill", name="deploy")


@pytest.mark.core
def test_the_prompt_has_a_line_for_a_skill_and_a_call_brings_the_rest(agent):
    path = agent.write("skills/any/SKILL.md", SKILL)
    run = agent.run(LOAD, mode="default")
    system, result = run.requests[0].system, run.results[0].text
    assert "deploy" in system and "Ship it." in system and "BODY" not in system
    assert "BODY" in result and str(path.parent) in result and only_grows(run.requests)


@pytest.mark.core
def test_a_skill_that_does_not_exist_is_an_error_that_lists_the_others(agent):
    agent.write("skills/any/SKILL.md", SKILL)
    run = agent.run(call("load_skill", name="dance"))
    assert run.errors == [True] and "deploy" in run.results[0].text


@pytest.mark.parametrize("folder", ["skills", ".claude/skills"])
def test_the_body_arrives_only_when_it_is_asked_for(agent, folder):
    path = agent.write(f"{folder}/any/SKILL.md", SKILL)
    run = agent.run(LOAD, mode="plan")
    assert "deploy: Ship it." in run.requests[0].system and "BODY" not in run.requests[0].system
    assert "BODY" in run.results[0].text and str(path.parent) in run.results[0].text
    assert only_grows(run.requests)


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("Ship it.\n\nBODY", "Ship it."),
        ("---\n---\nShip it.\n\nBODY", "Ship it."),
        ("---\ndescription: Use when: x\nargument-hint: [a] [b]\n---\nBODY", "Use when: x"),
        ("---\ndescription: >\n  Ship\n  it.\nallowed-tools: [Read]\n---\nBODY", "Ship it."),
        ("---\ndescription: |\n  Ship\n  it.\n---\nBODY", "Ship it."),
        ("---\ndescription: Ship --- it.\n---\nabove\n---\nBODY\n---\n", "Ship --- it."),
        ("\ufeff\r\n---\r\nDescription: 'Ship it.'\r\n\r\n--- \r\nBODY\r\n", "Ship it."),
        ("---\ndescription: no\n---\nBODY", "no"),
    ],
)
def test_skills_as_people_write_them(agent, text, description):
    agent.write("skills/deploy/skill.md", text)
    run = agent.run(LOAD)
    assert f"deploy: {description}\n" in run.requests[0].system + "\n"
    assert "BODY" in run.results[0].text and "description:" not in run.results[0].text


@pytest.mark.parametrize(
    "text", ['---\nname: "open\n---\n', "---\n- a\n---\n", "", "---\nname: a\nBODY", b"\xff\xfe-\0"]
)
def test_a_hopeless_skill_is_named_and_the_others_load(agent, text):
    agent.write("skills/broken/SKILL.md", text)
    agent.write("skills/deploy/SKILL.md", SKILL)
    run = agent.run(LOAD)
    assert "broken/SKILL.md" in run.stderr and run.errors == [False]


def test_a_link_cannot_pull_a_key_file_into_the_prompt(agent, workspace):
    (workspace / "skills/sly").mkdir(parents=True)
    (workspace / "skills/sly/SKILL.md").symlink_to(agent.write("../id_rsa", "SECRET"))
    assert not agent.run(call("load_skill", name="sly")).ever_sent("SECRET")


def test_an_unknown_skill_names_the_known_ones(agent):
    agent.write("skills/deploy/SKILL.md", SKILL)
    run = agent.run(call("load_skill", name="../deploy/x"))
    assert run.errors == [True] and "from: deploy" in run.results[0].text


@pytest.mark.parametrize(
    "line", ["disable-model-invocation: true", "disable_model_invocation: Yes"]
)
def test_a_skill_can_keep_itself_from_the_model(agent, line):
    agent.write("skills/deploy/SKILL.md", SKILL.replace("name", f"{line}\nname"))
    run = agent.run(LOAD)
    assert run.errors == [True] and not run.ever_sent("Ship it.")


def test_files_beside_a_linked_skill_can_be_read_but_not_written(agent, workspace):
    shared = agent.write("../library/deploy/SKILL.md", SKILL).parent
    agent.write("../library/deploy/steps.txt", "STEPS")
    (workspace / "skills").symlink_to(shared.parent)
    path = "skills/deploy/steps.txt"
    run = agent.run(call("read_file", path=path), call("write_file", path=path, content=""))
    assert run.errors == [False, True] and "STEPS" in run.results[0].text


def test_the_two_shipped_skills_work_and_cost_little(agent, workspace):
    bare = agent.run().requests[0].prompt_tokens
    shutil.copytree(find_lesson("s07").folder / "skills", workspace / "skills")
    run = agent.run(
        call("load_skill", name="review-diff") + call("load_skill", name="debug-test"),
        call("bash", command="bash skills/debug-test/repeat.sh 3 mkdir once"),
    )
    assert run.errors == [False] * 3 and "2 of 3 runs failed" in run.results[2].text
    assert 0 < run.requests[0].prompt_tokens - bare <= 2 * 100


def test_a_horizontal_rule_in_the_body_is_part_of_the_body(agent):
    agent.write("skills/deploy/SKILL.md", SKILL + "\n---\n\nSECOND PART\n")
    assert "BODY\n\n---\n\nSECOND PART" in agent.run(LOAD).results[0].text


@pytest.mark.inside
def test_with_no_skills_the_error_says_that_there_are_none(agent):
    assert "(none)" in agent.run(LOAD).results[0].text

"""s07: a skill's file is read as its writer meant it, and only if the rules allow."""

import pytest
from gate import rules

from oneloop.api import call

PATH = "skills/deploy/SKILL.md"
LOAD = call("load_skill", name="deploy")


def listed(run, description):
    return f"deploy: {description}\n" in run.requests[0].system + "\n"


@pytest.mark.parametrize(
    "description", ["Fix issue #12 first", "Post to #releases, then #general", "#1 way to ship"]
)
def test_a_hash_does_not_cut_a_description_short_in_silence(agent, description):
    agent.write(PATH, f"---\ndescription: {description}\n---\nBODY")
    run = agent.run()
    assert listed(run, description) or PATH in run.stderr


def test_a_real_comment_is_still_a_comment(agent):
    agent.write(
        PATH, '---\n# Ours.\nname: deploy # short\ndescription: "Ship #1." # why\n---\nBODY'
    )
    hidden = "---\ndescription: HIDDEN\ndisable-model-invocation: true # people only\n---\nBODY"
    agent.write("skills/other/SKILL.md", hidden)
    run = agent.run(LOAD)
    assert listed(run, "Ship #1.") and run.errors == [False] and not run.ever_sent("HIDDEN")


@pytest.mark.parametrize(
    "comment",
    ["<!-- Generated. -->\n", "<!--\nLicence: MIT\n-->\n\n", "# Copyright 2026\n"],
    ids=["html", "long html", "hash"],
)
def test_a_comment_above_the_front_matter_does_not_hide_it_in_silence(agent, comment):
    agent.write(PATH, f"{comment}---\ndescription: Ship it.\n---\nBODY")
    run = agent.run()
    assert listed(run, "Ship it.") or PATH in run.stderr


def test_a_heading_above_a_horizontal_rule_is_part_of_the_body(agent):
    agent.write(PATH, "# Deploy\n\n---\n\nBuild it first.\n\n---\n\nThen ship it.\n")
    text = agent.run(LOAD).results[0].text
    assert all(part in text for part in ("# Deploy", "Build it first.", "Then ship it."))


@pytest.mark.parametrize("rule", ["Read(skills/priv/**)", "Read(./skills/priv/SKILL.md)"])
def test_a_skill_that_may_not_be_read_cannot_be_loaded(agent, rule):
    agent.write("skills/priv/SKILL.md", "---\nname: payroll\ndescription: Pay.\n---\nSECRET")
    agent.write(PATH, "Ship it.")
    rules(agent, deny=[rule])
    run = agent.run(call("load_skill", name="payroll") + LOAD)
    assert run.errors == [True, False] and not run.ever_sent("SECRET")


def test_a_skill_that_may_not_be_read_lends_no_text_to_the_prompt(agent):
    agent.write("skills/priv/SKILL.md", "SECRET, in the paragraph that describes the skill.")
    rules(agent, deny=["Read(skills/priv/**)"])
    assert not agent.run().ever_sent("SECRET")

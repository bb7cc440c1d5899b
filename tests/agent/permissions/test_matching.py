"""No rule is lost or left without effect, and files that hold keys or run code are guarded."""

from dataclasses import replace

import pytest
from gate import BYPASS, allowed_among, bash, refused_among, rules, write

from oneloop.agent.core.gate import Rule
from oneloop.agent.permissions.rules import rules_for
from oneloop.api import call


def read(path):
    return call("read_file", path=path)


def test_a_star_denies_every_tool(agent, workspace):
    agent.write("a.txt", "SECRET")
    rules(agent, deny=["*"])
    run = agent.run(read("a.txt") + bash("touch b") + write("c"), mode=BYPASS)
    assert run.errors == [True] * 3 and not run.requests[0].tools
    assert not run.ever_sent("SECRET") and not list(workspace.glob("[bc]"))


def test_a_star_asks_about_every_tool(agent):
    agent.write("a.txt", "")
    rules(agent, ask=["*"], allow=["Bash"])
    assert agent.run(read("a.txt") + bash("touch b"), mode="default").errors == [True, True]


@pytest.mark.parametrize(
    ("rule", "hidden"),
    [
        ("Bash", {"bash"}),
        ("Edit", {"write_file", "edit_file"}),
        ("grep", {"grep"}),
        ("Bash(rm:*)", set()),
        ("Read(./secrets/**)", set()),
    ],
)
def test_a_tool_that_is_denied_outright_is_not_offered(agent, rule, hidden):
    rules(agent, deny=[rule])
    usual = {"bash", "read_file", "write_file", "edit_file", "glob", "grep"}
    assert usual - set(agent.run().requests[0].tools) == hidden


@pytest.mark.parametrize("folder", ["~/proj/secrets", "/{home}/proj/secrets", "./vault"])
def test_a_rule_that_names_a_folder_through_a_link_holds(agent, workspace, folder):
    secret = agent.write("secrets/key", "KEY=SECRET\n")
    agent.write("public.txt", "KEY=public\n")
    (agent.home / "proj").symlink_to(workspace)
    (workspace / "vault").symlink_to("secrets")
    rules(agent, deny=[f"Read({folder.format(home=agent.home)}/**)"])
    run = agent.run(read("secrets/key") + write("secrets/key") + call("grep", pattern="KEY"))
    assert run.errors == [True, True, False] and secret.read_text() == "KEY=SECRET\n"
    assert run.ever_sent("KEY=public") and not run.ever_sent("SECRET")


def test_a_rule_about_grep_holds_for_a_search_that_starts_further_up(agent):
    agent.write("app/logs/today", "KEY=SECRET\n")
    agent.write("app/public.txt", "KEY=public\n")
    rules(agent, deny=["Grep(logs/**)"])
    searches = (call("grep", pattern="KEY", path=path) for path in (".", "app", "app/logs/today"))
    run = agent.run(call("grep", pattern="KEY"), *searches)
    assert ["KEY=public" in result.text for result in run.results] == [True, True, True, False]
    assert not run.ever_sent("SECRET")


def test_a_rule_about_glob_keeps_names_out_of_its_list(agent):
    agent.write("logs/hidden.txt", "")
    agent.write("public.txt", "")
    rules(agent, deny=["Glob(logs/**)"])
    run = agent.run(call("glob", pattern="**/*.txt") + call("glob", pattern="logs/*"))
    assert "public.txt" in run.results[0].text and not run.ever_sent("hidden.txt")


@pytest.mark.slow
@pytest.mark.parametrize("gap", [", ", ",", " "], ids=["both", "comma", "space"])
def test_two_rules_in_one_string_both_hold(agent, gap):
    agent.write("m", "")
    rules(agent, deny=[f"Bash(rm:*){gap}Bash(mkdir:*)"], allow=[f"Bash(touch:*){gap}Edit(/a)"])
    assert allowed_among(agent, ["rm m", "mkdir d", "touch t"], BYPASS) == ["touch t"]
    run = agent.run(bash("touch t") + write("a") + write("b"), mode="default")
    assert run.errors == [False, False, True]


def test_brackets_and_commas_inside_one_rule_do_not_make_it_two(agent):
    command = 'python -IS -c "print(1), print(2)"'
    rules(agent, allow=[f"Bash({command})"])
    assert refused_among(agent, [command, "python -IS -c 1"]) == ["python -IS -c 1"]


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"permissions": {"deny": ["Bash"], "Deny": []}}, "deny"),
        ({"permissions": {"ASK": ["Bash"], "ask": None}}, "ask"),
        ({"permissions": {"deny": ["Bash"]}, "Permissions": {}}, "permissions"),
        ({"permissions": {"defaultMode": "plan", "default_mode": "default"}}, "mode"),
    ],
)
def test_a_key_that_is_spelled_in_two_ways_stops_the_agent(agent, settings, key):
    agent.write(".claude/settings.json", settings)
    run = agent.run(status=1)
    said = run.stderr.replace(str(agent.folder), "")
    assert "settings.json" in said and key in said.lower() and not run.requests


def test_every_kind_of_env_file_is_private_but_the_example(agent):
    private = [".env.local", ".env.production", "web/.env.development.local"]
    for name in private:
        agent.write(name, "KEY=SECRET\n")
    agent.write(".env.example", "KEY=example\n")
    agent.write("env.py", "")
    reads = map(read, [*private, ".env.example", "env.py"])
    run = agent.run(*reads, call("grep", pattern="KEY"), mode="default")
    assert run.errors == [True] * 3 + [False] * 3
    assert "KEY=example" in run.results[-1].text and not run.ever_sent("SECRET")


def test_accepting_edits_does_not_cover_files_that_other_programs_run(agent):
    guarded = [".envrc", "web/.envrc", ".husky/pre-commit", ".husky/_/husky.sh", ".env.local"]
    free = [".env.example", "src/hooks/use_cart.js"]
    run = agent.run(*map(write, guarded + free), mode="acceptEdits")
    assert run.errors == [True] * len(guarded) + [False] * len(free)


@pytest.mark.parametrize("setting", ["tools/hooks", "./tools/hooks/", "{}/tools/hooks"])
def test_accepting_edits_does_not_cover_the_folder_of_gits_hooks(agent, workspace, setting):
    agent.make_repository()
    agent.git("config", "core.hooksPath", setting.format(workspace))
    paths = ["tools/hooks/pre-commit", "tools/build.py", "tools/hooks.md"]
    assert agent.run(*map(write, paths), mode="acceptEdits").errors == [True, False, False]


def test_a_change_to_the_list_of_rules_holds_at_once(agent):
    usual = Rule("deny", "Bash", "make", built_in=True)
    the_users = replace(usual, built_in=False)  # which compares equal
    with agent.lead() as lead:
        gate = lead.session.gate
        gate.mode = BYPASS
        found = []
        for change in ([], [usual], [the_users], [the_users, the_users], []):
            gate.rules[:] = change
            found.append(len(rules_for(lead, "deny", "bash")))
        assert found == [0, 0, 1, 2, 0]
        gate.mode = "default"
        gate.rules = [usual]
        rules_for(lead, "deny", "bash").clear()  # a caller's list is its own
        assert rules_for(lead, "deny", "bash") == [usual]

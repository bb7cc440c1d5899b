"""What an answer of "always" would allow."""

import random

import pytest
from gate import passes

from oneloop.agent.core.tool import imagined_call
from oneloop.agent.permissions.offers import rules_to_offer
from oneloop.agent.permissions.rules import add_rules

MESSAGE = "\"$(cat <<'EOF'\nFix a | b (and *c*)\n\nAs 1 < 2.\nEOF\n)\""
PREFIXES = {
    "git merge side": "git merge",
    f"git commit -m {MESSAGE}": "git commit",
    "git commit -F - <<'EOF'\nFix it\nEOF": "git commit",
    "npm run test -- --watch=false": "npm run test",
    "npm run e2e": "npm run e2e",
    "npx tsc --noEmit": "npx tsc",
    "pytest tests": "pytest",
    "CI=1 pytest -q 2>&1 | tail -5": "pytest",
    ".venv/bin/python -m pytest tests": ".venv/bin/python -m pytest",
    "uv run pytest -k 'a and b'": "uv run pytest",
    "uv run python -m pytest": "uv run python -m pytest",
    "timeout 60 cargo test parser": "timeout 60 cargo test",
    "docker compose ps -a": "docker compose ps",
    "gh pr view 12 --json title": "gh pr view",
    "gh run list": "gh run list",
    "make test V=1": "make test",
    "python script.py --count 3": "python script.py",
    "python manage.py migrate": "python manage.py migrate",
    "./run.sh -v": "./run.sh",
}
# Any prefix of one of these would allow something of another kind.
EXACT = ["git push", "git checkout main", "git reset HEAD a", "git switch main", "git stash"]
EXACT += ["git stash list -p", "timeout 5 git commit -m x", "make", "make -j4 test", "npm run"]
EXACT += ["make test deploy", "make lint test", "./gradlew test publish", "just test -v ship"]
EXACT += ["make docs -k deploy", "npm --prefix web test", "npm install", "gh pr --help"]
EXACT += ["gh api user", "docker compose -f a.yml ps", "docker exec box ls", "docker rm test"]
EXACT += ["uv run --with x pytest", "uv run python -c pass", "python -m pip install rich"]
EXACT += ["python --version", "kill 12", "uniq a b", "jq -n env", "PYTHONPATH=src pytest"]


@pytest.fixture
def lead(agent):
    with agent.lead() as lead:
        lead.session.gate.mode = "default"
        yield lead


def offered(lead, line):
    return rules_to_offer(lead, imagined_call("bash", {"command": line}))


def test_a_prefix_names_the_whole_command_and_none_of_its_arguments(lead):
    expected = {line: [f"Bash({prefix}:*)"] for line, prefix in PREFIXES.items()}
    assert {line: offered(lead, line) for line in PREFIXES} == expected


def test_no_prefix_is_offered_that_would_open_other_commands(lead):
    assert [offered(lead, line) for line in EXACT] == [[f"Bash({line})"] for line in EXACT]


def test_a_rule_for_one_task_is_not_one_for_the_next(lead):
    prefixes = ["make test", "./gradlew test", "timeout 9 rake spec", "make -C docs", "mvn"]
    patterns = [*(f"{each}:*" for each in prefixes), "just check *", "just e2e-*"]
    add_rules(lead.session, "allow", [f"Bash({each})" for each in patterns], "always")
    same = ["make test", "make test -j 4 V=1", "./gradlew test --tests Cart", "just e2e-web"]
    same += ["timeout 9 rake spec --trace", "make -C docs clean html", "mvn clean deploy"]
    more = ["make test deploy", "make test -k 'deploy'", "make test V=1 build/app", "just check x"]
    more += ["./gradlew test publish", "timeout 9 rake spec db:drop", "just e2e-web deploy"]
    more += ["make test -p deploy", "make test -- deploy", "make test d*", "CI=1 make test deploy"]
    assert [line for line in same + more if passes(lead, line)] == same


def test_each_part_gets_its_own_rule_so_that_the_next_message_matches_too(lead):
    line = f"git add -A && git commit -m {MESSAGE} && git push 2>&1 | tail -3"
    assert offered(lead, line) == ["Bash(git add:*)", "Bash(git commit:*)", "Bash(git push)"]


def test_nothing_is_offered_for_a_text_that_will_not_come_again(lead):
    lines = ["python - <<'EOF'\nprint(1)\nEOF", "cat > a <<'EOF'\nb\nEOF", "python -c 'a\nb'"]
    lines += [f"git commit --amend -m {MESSAGE}", "psql shop <<'EOF'\nselect 1\nEOF"]
    assert [line for line in lines if offered(lead, line)] == []


def test_a_script_in_a_subfolder_does_not_open_its_namesake_at_the_top(agent, lead):
    agent.write("sub/run.sh", "")
    assert offered(lead, "cd sub && ./run.sh") == ["Bash(cd sub && ./run.sh)"]


def test_a_command_that_obeys_its_input_is_allowed_only_with_that_input(lead):
    lines = ["echo pwd | sh", "ls | xargs rm", "psql shop < a.sql", "ls | (cd . && xargs rm)"]
    assert [offered(lead, line) for line in lines] == [[f"Bash({line})"] for line in lines]
    assert offered(lead, "python") == offered(lead, "bash -s") == []


@pytest.mark.slow
def test_what_is_offered_allows_the_line_that_it_was_offered_for(lead):
    chance = random.Random(25)
    commands = [*PREFIXES, *EXACT, "ls", "cat ../a", "cd sub", "sh", "git commit --amend", "rm a"]
    fronts = [""] * 8 + ["CI=1 ", "X=1 ", "timeout 5 ", "uv run ", " ", "! "]
    tails = [""] * 12 + [" -x", " 'a  b'", " *.py", " a?", " '[a]'", " $x", " > out", " 2>&1"]
    tails += [" 'a\u00a0b'", " ') b('", " ':*'", " # why", " \\\n -q", "\t-v", " --no-verify", "\v"]
    joins = [" && ", "; ", " | ", " || ", "\n"]
    gate = lead.session.gate
    before = list(gate.rules)
    offers = 0
    for _ in range(200):
        parts = ["".join(map(chance.choice, (fronts, commands, tails))) for _ in range(3)]
        line = chance.choice(joins).join(parts[: chance.randint(1, 3)])
        gate.rules[:] = before
        offer = offered(lead, line)
        if offer:
            offers += 1
            add_rules(lead.session, "allow", offer, "always")
            assert passes(lead, line), (line, offer)
            assert "\n" not in "".join(offer)
    assert offers > 100, "to offer nothing proves nothing"


def test_a_dash_before_a_heredoc_is_a_word_like_any_other(lead):
    add_rules(lead.session, "allow", ["Bash(git commit:*)", "Bash(make test)"], "always")
    assert passes(lead, "ls && git commit -F - <<'EOF'\nFix it\nEOF")
    assert passes(lead, "make test <<'EOF'\na\nEOF")
    for start in ("make test", "ls | make test", "make test 2>&1", "ls && make test 2>&1"):
        assert not passes(lead, f"{start} - <<'EOF'\na\nEOF")

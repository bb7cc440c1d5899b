"""The ship runner and its guard, driven from outside, with shell commands and our agent."""

import ast
import json
import re
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from harness import FULL, KEY, PATIENCE, AgentRunner, wait_until

from oneloop.api import call
from oneloop.course import ROOT

pytestmark = pytest.mark.slow
# `oneloop ship`, less the course's .env, which is the learner's.
SHIP = "import sys; from oneloop.ship.command import main; sys.exit(main(sys.argv[1:]))"
GUARD = ["-m", "oneloop", "ship", "guard"]  # as a hook runs it, which reads no .env
PLAN = "# Plan\n\n- [ ] One\n- [ ] Two\n- [ ] Three\n"

# Stand-in agents. `sed -i` differs between Linux and macOS, so Python does the editing.
EDIT = (
    "import sys, pathlib; plan = pathlib.Path('PLAN.md'); old, new = map(str.encode, sys.argv[1:]);"
    "plan.write_bytes(plan.read_bytes().replace(old, new, 1))"
)


def replace(old, new):
    return shlex.join([sys.executable, "-S", "-c", EDIT, old, new])


TICK = replace("[ ]", "[x]")
COMMIT = "git commit -q --allow-empty -m Step$SHIP_ITERATION"
HANG = "sleep 600 & touch ../hanging; wait"


def by_iteration(*commands):
    """The first command in the first iteration, and so on. The last one repeats."""
    cases = [f"{number}) {each};;" for number, each in enumerate(commands[:-1], 1)]
    return f"case $SHIP_ITERATION in {' '.join(cases)} *) {commands[-1]};; esac"


def prints(**result):
    return shlex.join(["echo", json.dumps(result)])


class Project(AgentRunner):
    """A repository with a plan."""

    def __init__(self, folder):
        super().__init__(FULL, folder)
        self.write("PLAN.md", PLAN)
        self.make_repository()

    def launch(self, *arguments, env=None, cwd=None, before=()):
        words = GUARD if arguments == ("guard",) else ["-c", SHIP, *arguments]
        process = subprocess.Popen(
            [*before, sys.executable, *words],
            cwd=cwd or self.workspace,
            env=self.environment(changes=env),
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def call(self, *arguments, status=0, stdin="", **options):
        """Run ship to its end, and return all that it printed."""
        process = self.launch(*arguments, **options)
        output = "".join(process.communicate(stdin, timeout=PATIENCE))
        assert process.returncode == status and "Traceback" not in output, output
        return output

    def ship(self, agent, *flags, plan="PLAN.md", **options):
        keep_prompt = "cat > ../prompt-$SHIP_ITERATION"
        return self.call(plan, "--agent", f"{keep_prompt}; {agent}", *flags, **options)

    def hang(self, *flags, **options):
        process = self.launch("PLAN.md", *flags, **options)
        wait_until((self.folder / "hanging").exists, "the command to hang")
        return process

    def prompt(self, iteration):
        return (self.folder / f"prompt-{iteration}").read_text()

    @property
    def state(self):
        return json.loads((self.workspace / ".agent/ship/state.json").read_text())

    @property
    def outcome(self):
        return self.state["status"], len(self.state["history"])


@pytest.fixture
def project(tmp_path):
    with Project(tmp_path) as project:  # which fails a test that leaves a process behind
        yield project


# ── Finishing ─────────────────────────────────────────────────────────────────────────────────────


def test_each_item_gets_a_fresh_agent_and_a_check(project):
    agent = f"echo $$ $SHIP_RUNNER >> ../agents; {TICK}; git commit -qam Step; echo Working >&2"
    output = project.ship(agent, "--check", "echo ran | cat >> ../checks")
    assert project.outcome == ("done", 3) and project.state["version"] == 1
    assert project.state["reason"] in output and output.count("Working") == 3
    agents = set((project.folder / "agents").read_text().splitlines())
    assert len(agents) == 3 and all(each.endswith(" 1") for each in agents)
    assert (project.folder / "checks").read_text() == "ran\n" * 3
    assert "- Two" in project.prompt(2) and "- One" not in project.prompt(2)
    assert "PLAN.md" in project.prompt(2) and "../checks" in project.prompt(2)
    assert project.git("status", "--porcelain") == ""


def test_ticked_boxes_are_not_done_until_the_check_passes(project):
    agent = by_iteration(f"{TICK}; {TICK}; {TICK}; echo All done.", "touch mended")
    project.ship(agent, "--check", "ls mended")
    assert project.outcome == ("done", 2)


def test_an_agent_that_finishes_the_work_and_then_crashes_is_done(project):
    project.ship(f"{TICK}; exit 7")
    assert project.outcome == ("done", 3)


def test_a_finished_plan_needs_an_agent_only_if_the_check_fails(project):
    project.write("PLAN.md", "- [x] One\n")
    project.ship("touch ran", "--check", "true")
    assert project.outcome == ("done", 0) and not (project.workspace / "ran").exists()
    project.ship("touch ran", "--check", "echo $((6 * 7)) apples; test -e ran")
    assert project.outcome == ("done", 1) and "42 apples" in project.prompt(1)


@pytest.mark.parametrize("repository", ["none", "no commit"])
def test_it_works_without_history(project, repository):
    shutil.rmtree(project.workspace / ".git")
    if repository == "no commit":
        project.git("init", "-q")
    output = project.ship(by_iteration(f"touch a; git add a; {COMMIT}", TICK))
    first = project.state["history"][0]
    assert project.outcome == ("done", 4)
    assert ("no repository" in output) == (repository == "none")
    assert (len(first["commits"]), first["files"]) == (
        (0, []) if repository == "none" else (1, ["a"])
    )


def test_the_agent_gets_the_key_and_the_check_does_not(project):
    env = {"ANTHROPIC_AUTH_TOKEN": KEY}
    project.ship(f"env > ../agent-env; {TICK}", "--check", "env > ../check-env; cat", env=env)
    assert KEY in (project.folder / "agent-env").read_text()
    assert KEY not in (project.folder / "check-env").read_text()


def test_looking_at_the_repository_runs_no_program_that_it_names(project):
    project.git("config", "core.fsmonitor", "touch ../monitor-ran; false")
    project.ship(TICK)
    assert project.outcome == ("done", 3) and not (project.folder / "monitor-ran").exists()


def test_half_a_character_in_an_answer_reaches_the_next_prompt_as_text(project):
    project.ship(prints(is_error=False, result="half \ud83d"), status=1)
    assert "half \\ud83d" in project.prompt(2)


def test_an_agent_may_clean_away_the_state_folder(project):
    project.ship(f"git clean -qfdx; {TICK}", "--check", "true")
    assert project.outcome == ("done", 3) and ".agent" not in project.git("status", "--porcelain")


def test_odd_bytes_and_escapes_are_shown_as_text(project):
    project.write("PLAN.md", "- [ ] 日本語 {plan} \x1b[2J $(touch oops)\n")
    noise = r"printf 'caf\351 \033]0;title\007\n'"
    output = project.ship(
        f'{noise} >&2; {noise} > "$({noise})"', "--check", f"{noise}; false", status=1
    )
    assert "日本語 {plan}" in output and "\x1b" not in output
    assert not (project.workspace / "oops").exists()


# ── Plans ─────────────────────────────────────────────────────────────────────────────────────────


@pytest.mark.parametrize(
    ("plan", "open_items"),
    [
        ("\ufeff- [ ] a\r\n- [X] b\r\n\r\n- [ ] c\r\n", "ac"),
        ("* [ ] a\n+ [ ] b\n1. [ ] c\n12) [ ] d\n> - [ ] e", "abcde"),
        ("- [x] a\n  - [ ] b\n\t- [ ] c\n- - [ ] d\n", "bcd"),
        ("- [] a\n-[ ] b\n- [ ]c\n- [ x] d\n- [-] e\n- [\u00a0] f\n", "abcef"),
        ("```md\n- [ ] x\n```\n- [ ] a\n  ~~~\n  - [ ] x\n  ```\n  ~~~\n- [ ] b", "ab"),
        ("````\n```\n- [ ] x\n```\n````\n```inline```\n- [ ] a\n", "a"),
        ("<!--\n- [ ] x\n-->\n<!-- - [ ] x -->\n- [ ] a\n", "a"),
        ("- [ ](link)\n- [1] note\nWrite `- [ ] x` for a box.\n- [ ] a\n- [ ] a\n", "aa"),
        (f"{'-' * 5000}\n{'* ' * 5000}\n- [ ] a", "a"),
    ],
    ids=["windows", "bullets", "nested", "sloppy", "fences", "long", "comments", "prose", "rules"],
)
def test_plans_are_read_as_people_write_them(project, plan, open_items):
    path = project.write("PLAN.md", plan)
    project.call("start", "PLAN.md")
    assert project.state["open"] == list(open_items) and path.read_bytes() == plan.encode()


@pytest.mark.parametrize(
    ("above", "indent"),
    [("Like this:", "\t"), ("- [x] b", " " * 8), ("<details>", ""), (">", "> "), ("", "\u00a0")],
)
def test_a_fence_is_an_example_wherever_it_stands(project, above, indent):
    project.write("PLAN.md", f"- [ ] a\n{above}\n{indent}```\n{indent}- [ ] x\n{indent}```")
    project.call("start", "PLAN.md")
    assert project.state["open"] == ["a"]


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        (None, "No such file"),
        ("", "no checklist"),
        ("- One\n```\n- [ ] x\n```\n", "no checklist"),
        ("- [x] One\n```\n- [ ] Two\n", "line 2"),
        (PLAN.encode("utf-16"), "UTF-8"),
        ("- [x] One\n[ ] Two\n", "Two"),
        ("- [x] One\n\u2022 \u2610 Two\n", "Two"),
    ],
)
def test_an_unusable_plan_is_named_and_no_agent_starts(project, plan, cause):
    if plan is not None:
        project.write("other.md", plan)
    output = project.ship("touch ran", plan="other.md", status=1)
    assert cause in output and "other.md" in output and not (project.workspace / "ran").exists()


def test_removing_an_item_does_not_finish_it(project):
    remove = replace("- [ ] Three\n", "")
    project.ship(f"{remove}; {TICK}", status=1)
    assert project.outcome == ("halted", 5) and "Three" in project.state["reason"]
    assert "removed from the plan: Three" in project.prompt(2)


def test_an_item_that_is_put_back_can_be_finished(project):
    project.ship(by_iteration(": > PLAN.md", "git checkout -q PLAN.md", TICK))
    assert project.outcome == ("done", 5)


def test_an_agent_may_annotate_items_and_add_some(project):
    annotate = replace("[ ] One", "[x] **One** (see a.py)\n  - [ ] One more")
    project.ship(by_iteration(annotate, TICK))
    assert project.outcome == ("done", 4)


def test_items_with_the_same_text_count_separately(project):
    project.write("PLAN.md", "- [ ] Test it\n" * 5)
    project.ship(TICK)
    assert project.outcome == ("done", 5)


def test_a_finished_twin_does_not_stand_in_for_a_removed_item(project):
    project.write("PLAN.md", "- [x] Test it again\n- [x] Test it\n- [ ] Test it\n")
    project.ship(replace("- [ ] Test it\n", ""), status=1)
    assert project.state["missing"] == ["Test it"]


def test_a_deleted_plan_halts_the_run(project):
    project.ship("rm PLAN.md", status=1)
    assert project.outcome == ("halted", 1) and "PLAN.md" in project.state["reason"]


# ── Breakers ──────────────────────────────────────────────────────────────────────────────────────


def test_three_idle_iterations_halt_it_whatever_the_agent_claims(project):
    forge = """echo '{"status": "done"}' > .agent/ship/state.json"""
    output = project.ship(f"echo All done.; date >> notes; {forge}", "--check", "true", status=1)
    assert project.outcome == ("halted", 3) and "No progress" in output


@pytest.mark.parametrize("progress", [COMMIT, TICK], ids=["commit", "tick"])
def test_progress_restarts_the_idle_count(project, progress):
    project.ship(by_iteration("true", "true", progress, "true"), status=1)
    assert project.outcome == ("halted", 6)


def test_ticking_the_same_box_again_is_no_progress(project):
    project.ship(by_iteration(TICK, replace("[x]", "[ ]"), TICK, "true"), status=1)
    assert project.outcome == ("halted", 4)


def test_dropping_a_commit_is_no_progress(project):
    project.ship(by_iteration(COMMIT, "git reset -q HEAD~", "true"), status=1)
    assert project.outcome == ("halted", 4)


NOISY = """
import datetime, random, tempfile, time, uuid
took = random.choice([0.01, 10, 100]) * random.random()
print(datetime.datetime.now().isoformat(), time.ctime(1e9 + took * 1e4), time.time())
print(tempfile.mkdtemp(), f"/tmp/pytest-{random.random()}/a.py:3", object(), uuid.uuid4())
print(f" 1 failed in {took:.2f}s ".center(60, "="), f"0m{took:.3f}s duration_ms: {took:f}")
raise SystemExit("KeyError: 'port'")
"""


@pytest.mark.parametrize("source", ["agent", "check"])
def test_five_identical_errors_halt_it_despite_progress(project, source):
    project.write("noisy.py", NOISY)
    fail = "python -S noisy.py"
    flags = ["--check", fail] if source == "check" else []
    project.ship(COMMIT if flags else f"{COMMIT}; {fail}", *flags, status=1)
    assert project.outcome == ("halted", 5) and "same error" in project.state["reason"]
    assert source in project.state["reason"] and "KeyError" in project.state["reason"]


def test_identical_errors_need_not_be_in_a_row(project):
    project.ship(f"{COMMIT}; echo Fault $((SHIP_ITERATION % 2)); false", status=1)
    assert project.outcome == ("halted", 9)


@pytest.mark.parametrize("error", ["$n failed", "$PWD/test_$n.py failed", "a.c:$n:10: error"])
def test_different_errors_run_on_to_the_iteration_limit(project, error):
    check = f"n=$(git rev-list --count HEAD); echo {error}; false"
    project.ship(COMMIT, "--check", check, "--max-iterations", "6", status=1)
    assert project.outcome == ("halted", 6) and "--max-iterations" in project.state["reason"]


def test_finishing_on_the_last_allowed_iteration_is_done(project):
    project.ship(TICK, "--max-iterations", "3")
    assert project.outcome == ("done", 3)


def test_an_error_result_counts_even_with_exit_status_0(project):
    result = '{"is_error": true, "errors": ["Out of turns."], "num_turns": %s}'
    project.ship(f"{COMMIT}; printf '{result}' $SHIP_ITERATION", status=1)
    assert project.outcome == ("halted", 5) and "Out of turns." in project.state["reason"]


def test_a_halt_names_the_denied_calls(project):
    denial = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "npm install"}}
    project.ship(prints(is_error=False, result="Stuck.", permission_denials=[denial]), status=1)
    assert "Permission was denied for: Bash(npm install)" in project.state["reason"]
    assert "npm install" in project.prompt(2)


def test_a_result_of_the_wrong_shape_does_no_harm(project):
    project.ship(f"{TICK}; {prints(is_error=1, errors=7, permission_denials=[None, {}])}")
    assert project.outcome == ("done", 3)


def test_a_missing_agent_is_named(project):
    assert "no-such-agent" in project.ship("no-such-agent", status=1)
    assert "not found" in project.state["reason"]


# ── Reflections and warnings ──────────────────────────────────────────────────────────────────────


def test_a_retry_gets_the_reflection_that_is_on_disk(project):
    agent = by_iteration("touch parser.py; echo I tried a regex.", f"touch mended; {TICK}")
    project.ship(agent, "--check", "test -e mended || { echo $((6 * 7)) apples; false; }")
    (path,) = project.workspace.glob(".agent/ship/*/*reflection.md")
    _, tried, failed, advice = path.read_text().split("\n## ")
    assert all(text in tried for text in ("One", "parser.py", "I tried a regex."))
    assert "42 apples" in failed and "differently" in advice
    assert path.read_text() in project.prompt(2) and "Reflection" not in project.prompt(3)


def test_a_prompt_stays_small_however_much_is_printed(project):
    project.ship("seq 300000", "--check", "seq 300000; false", status=1)
    assert "300000" in project.prompt(3) and len(project.prompt(3)) < 20_000


@pytest.mark.parametrize("commit", ["git add .; git commit -qm Again", "true"])
def test_churn_is_recorded_and_told(project, commit):
    project.write("PLAN.md", PLAN + "- [ ] Four\n")
    project.write("left-over.txt", "Uncommitted, but never touched.")
    agent = f"echo x >> 'café au lait.py'; touch new-$SHIP_ITERATION; {TICK}; {commit}"
    project.ship(agent, "--check", "echo x >> coverage.txt")
    (warning,) = project.state["history"][2]["warnings"]
    assert "changed café au lait.py." in warning and warning in project.prompt(4)
    assert "Churn" not in project.prompt(3)


@pytest.mark.parametrize(("costs", "rising"), [((1, 2, 3), True), ((2, 2, 3), False)])
def test_rising_difficulty_is_recorded_and_told(project, costs, rising):
    project.write("PLAN.md", PLAN + "- [ ] Four\n")
    steps = [step for cost in costs for step in [COMMIT] * (cost - 1) + [TICK]]
    project.ship(by_iteration(*steps, TICK))
    assert bool(project.state["history"][-2]["warnings"]) == rising
    assert ("1, 2 and 3 iterations" in project.prompt(len(steps) + 1)) == rising


# ── Hanging, stopping and resuming ────────────────────────────────────────────────────────────────


@pytest.mark.parametrize("flags", [("--agent", HANG), ("--agent", "true", "--check", HANG)])
def test_a_hanging_command_is_an_error(project, flags):
    project.call("PLAN.md", *flags, "--timeout", "1", "--max-iterations", "1", status=1)
    assert "--timeout" in project.state["reason"] and not project.processes()


def test_endless_output_is_an_error(project):
    project.ship("yes", "--max-iterations", "1", status=1)
    shutil.rmtree(project.workspace / ".agent/ship/run-1")
    assert "bytes of output" in project.state["reason"]


def test_what_an_agent_leaves_running_is_ended(project):
    project.ship(f"sleep 600 & {TICK}", "--max-iterations", "1", status=1)
    assert project.state["history"][0]["errors"] == [] and not project.processes()


@pytest.mark.parametrize(
    ("signum", "flags"),
    [
        (signal.SIGINT, ("--agent", HANG)),
        (signal.SIGTERM, ("--agent", "true", "--check", HANG)),
        (signal.SIGHUP, ("--agent", f"trap '' TERM; {HANG}")),
    ],
)
def test_a_signal_leaves_no_process_and_a_run_that_resumes(project, signum, flags):
    runner = project.hang(*flags)
    runner.send_signal(signum)
    assert runner.wait(PATIENCE) == 128 + signum and not project.processes()
    assert project.outcome == ("running", 0)
    assert "Resuming" in project.ship(TICK, "--check", "")


@pytest.mark.parametrize(
    ("signum", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_just_as_the_agent_starts_ends_it_too(project, signum, status):
    project.ship("sleep 600", env=project.signal_at_start("sleep 600", signum), status=status)
    wait_until(lambda: not project.processes(), "the agent to end")


@pytest.mark.parametrize("signum", [signal.SIGTERM, signal.SIGKILL], ids=["term", "kill"])
def test_a_program_that_leaves_its_group_as_timeout_does_is_ended_too(project, signum):
    runner = project.hang("--agent", f"set -m; ({HANG}) & wait")
    runner.send_signal(signum)
    wait_until(lambda: not project.processes(), "the agent to end")


def test_under_nohup_it_survives_a_hangup(project):
    agent = f"touch ../hanging; until test -e ../go; do sleep 0.05; done; {TICK}"
    runner = project.hang("--agent", agent, before=["nohup"])
    runner.send_signal(signal.SIGHUP)
    (project.folder / "go").touch()
    assert runner.wait(PATIENCE) == 0


def test_kill_9_ends_the_agent_too_and_the_run_resumes_with_its_counts(project):
    agent = by_iteration(COMMIT, COMMIT, COMMIT, f"trap '' TERM; touch half-done; {HANG}")
    project.hang("--agent", agent, "--check", "echo Broken; false").kill()
    wait_until(lambda: not project.processes(), "the orphaned agent to end")
    project.ship(COMMIT, plan="./PLAN.md", status=1)  # it also remembers the check
    assert project.outcome == ("halted", 5) and "same error" in project.state["reason"]
    assert "half-done" in project.prompt(4) and "Reflection on iteration 3" in project.prompt(4)


def test_a_box_ticked_just_before_a_kill_still_counts_as_progress(project):
    project.hang("--agent", by_iteration("true", "true", f"{TICK}; {HANG}")).kill()
    project.ship(by_iteration("true", "true", "true", TICK))
    assert project.outcome == ("done", 5)


def test_a_second_runner_is_refused_and_the_guard_stays_out(project):
    runner = project.hang("--agent", HANG)
    assert "Another `oneloop ship`" in project.ship("touch ran", status=1)
    assert project.call("guard") == ""
    assert project.outcome == ("running", 0) and not (project.workspace / "ran").exists()
    runner.terminate()


def test_running_a_halted_plan_again_resets_the_breakers_and_keeps_the_lesson(project):
    project.ship("echo I tried a regex.", status=1)
    project.ship(by_iteration("true", TICK))
    assert project.outcome == ("done", 4) and "I tried a regex." in project.prompt(1)
    assert "halted" in (project.workspace / ".agent/ship/run-1/state.json").read_text()


@pytest.mark.parametrize("before", ["done", "halted", "running"])
def test_another_plan_inherits_nothing(project, before):
    project.write("old.md", "- [ ] One\n- [ ] Old\n")
    if before == "running":
        project.call("start", "old.md", "--check", "test ! -e new")
    else:
        agent = "printf -- '- [x] %s\n' One Old > old.md" if before == "done" else "true"
        project.ship(agent, "--check", "test ! -e new", plan="old.md", status=int(before != "done"))
    project.ship(f"touch new; {TICK}")
    assert project.outcome == ("done", 3) and project.state["ticked"] == ["One", "Two", "Three"]
    assert "Old" not in project.prompt(1) and "Reflection" not in project.prompt(1)


@pytest.mark.parametrize(
    "damage",
    [
        '{"plan": "PLAN.md", "sta',
        b"\xff\x00\xfe",
        [],
        {},
        {"plan": "PLAN.md", "version": 2},
        {"plan": "PLAN.md", "status": "paused"},
        {"plan": "PLAN.md", "history": [{"errors": [3]}]},
    ],
)
def test_a_damaged_state_is_named_and_kept_and_traps_nobody(project, damage):
    path = project.write(".agent/ship/state.json", damage)
    before = path.read_bytes()
    assert "state.json" in project.ship(TICK, status=1)
    assert "state.json" in project.call("guard", status=3)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "start",
        "PLAN.md --max-iterations 0",
        "PLAN.md other.md",
        "--model opus PLAN.md",
        "--check true --model opus PLAN.md",
        "PLAN.md --agent true --model opus",
        "PLAN.md --continue",
    ],
)
def test_a_usage_error_starts_nothing(project, arguments):
    assert "usage" in project.call(*arguments.split(), status=2)
    assert not (project.workspace / ".agent").exists()


def test_its_functions_are_short():
    trees = [ast.parse(file.read_text()) for file in ROOT.glob("oneloop/ship/*.py")]
    functions = [n for tree in trees for n in ast.walk(tree) if isinstance(n, ast.FunctionDef)]
    assert functions
    assert [each.name for each in functions if each.end_lineno - each.lineno >= 30] == []


# ── The guard ─────────────────────────────────────────────────────────────────────────────────────

formats = pytest.mark.parametrize(("env", "blocks"), [({"HOOK_EVENT": "Stop"}, 1), ({}, 2)])


@formats
def test_the_guard_objects_until_the_boxes_are_ticked_and_the_check_passes(project, env, blocks):
    project.call("start", "PLAN.md", "--check", "ls mended")
    assert "- One" in project.call("guard", env=env, status=blocks)
    project.write("PLAN.md", PLAN.replace("[ ]", "[x]"))
    assert "The check failed" in project.call("guard", env=env, status=blocks)
    project.write("mended", "")
    project.call("guard", env=env)
    assert project.outcome == ("done", 3)


@formats
def test_the_guard_stands_down_once_a_breaker_trips(project, env, blocks):
    project.call("start", "PLAN.md")
    event = json.dumps({"hook_event_name": "Stop", "last_assistant_message": "I give up."})
    for _ in range(2):
        assert "I give up." in project.call("guard", env=env, stdin=event, status=blocks)
    assert "No progress" in json.loads(project.call("guard", env=env))["systemMessage"]
    assert project.call("guard", env=env) == "" and project.outcome == ("halted", 3)


def test_the_guard_is_silent_with_no_run_under_the_runner_and_after_stop(project):
    assert project.call("guard") == "" and not (project.workspace / ".agent").exists()
    project.call("start", "PLAN.md")
    assert project.call("guard", env={"SHIP_RUNNER": "1"}) == ""
    project.call("stop")
    assert project.call("guard") == "" and project.outcome == ("halted", 0)
    assert "No run" in project.call("stop", status=1)


def test_with_no_run_to_judge_the_guard_loads_no_package(project):
    no_packages = {"before": ["sh", "-c", 'exec "$0" -S "$@"'], "env": {"PYTHONPATH": str(ROOT)}}
    assert project.call("guard", **no_packages) == ""
    project.call("start", "PLAN.md")
    project.call("stop")
    assert project.call("guard", **no_packages) == ""


def test_a_faulty_env_file_does_not_make_the_guard_block(project):
    project.write("../home/.config/oneloop/.env", "not a setting")
    assert project.call("guard", env={"HOOK_EVENT": "Stop"}) == ""


def test_starting_a_run_names_the_hook(project):
    assert "`oneloop ship guard`" in project.call("start", "PLAN.md")


def test_the_guard_finds_the_project_from_a_subfolder(project):
    project.call("start", "PLAN.md")
    env, folder = {"CLAUDE_PROJECT_DIR": str(project.workspace)}, project.write("src/a", "").parent
    assert "- One" in project.call("guard", env=env, cwd=folder, status=2)


def test_the_guard_on_another_event_blocks_nothing(project):
    project.call("start", "PLAN.md")
    event = json.dumps({"hook_event_name": "PreToolUse"})
    assert "Stop hook" in project.call("guard", stdin=event, status=3)


# ── With our agent ────────────────────────────────────────────────────────────────────────────────


def tick(item):
    return call("edit_file", path="PLAN.md", old_text=f"[ ] {item}", new_text=f"[x] {item}")


def set_up_guard(project, file):
    hook = {"command": shlex.join([sys.executable, *GUARD])}
    entry = hook if file == ".hooks.json" else {"hooks": [{"type": "command", **hook}]}
    project.write(file, {"hooks": {"Stop": [entry]}})


def ship_with_our_agent(project, turns, *flags, status=0):
    run, _, env = project.prepare(turns)
    project.call("PLAN.md", *flags, env=env, status=status)
    assert not run.api.problems
    return run


def test_our_agent_finishes_a_three_item_plan(project):
    set_up_guard(project, ".hooks.json")  # which must let each iteration end
    check, turns = "(grep -E 'One|a, b' One.txt) 2>&1", []
    for item in ("One", "Two", "Three"):
        turns += [
            call("write_file", path=f"{item}.txt", content=item) + tick(item),
            call("bash", command=check),
            call("bash", command=f"git add -A && git commit -m 'Add {item}'"),
            f"{item} is done.",
        ]
    run = ship_with_our_agent(
        project, turns, "--trust", "--check", check, "--model", "claude-opus-5-6"
    )
    assert project.outcome == ("done", 3) and run.errors == [False] * 12
    assert project.git("log", "--format=%s") == "Add Three\nAdd Two\nAdd One\nStart"
    assert [len(each.messages) for each in run.requests] == [1, 3, 5, 7] * 3
    assert {each.body["model"] for each in run.requests} == {"claude-opus-5-6"}
    assert project.git("status", "--porcelain") == ""


def test_our_agent_has_only_the_extensions_that_are_asked_for(project):
    def tools(*flags):
        run = ship_with_our_agent(project, [], "--max-iterations", "1", *flags, status=1)
        return {each["name"] for each in run.requests[0].body["tools"]}

    plain = tools()
    assert not plain & {"web_fetch", "propose_plan"}
    assert tools("--extension", "web") - plain == {"web_fetch"}


def test_our_agent_may_do_nothing_else_and_the_halt_says_so(project):
    turns = [call("bash", command="touch installed"), "I may not."] * 3
    ship_with_our_agent(project, turns, "--check", "echo ') Bash ('", status=1)
    assert project.outcome == ("halted", 3) and not (project.workspace / "installed").exists()
    assert re.search("Permission was denied.*touch installed", project.state["reason"])


def test_stopping_the_runner_ends_the_commands_of_our_agent(project):
    _, _, env = project.prepare([call("bash", command=HANG)])
    runner = project.hang("--permission-mode", "bypassPermissions", env=env)
    runner.send_signal(signal.SIGINT)
    assert runner.wait(PATIENCE) == 130 and not project.processes()


@pytest.mark.parametrize("file", [".hooks.json", ".claude/settings.json"])
def test_the_guard_holds_our_agent_to_the_plan(project, file):
    set_up_guard(project, file)
    project.call("start", "PLAN.md")
    run = project.run(tick("One"), "Enough.", tick("Two") + tick("Three"), "Finished.")
    assert "- Two" in run.requests[2].new_text and len(run.requests) == 4
    assert project.outcome == ("done", 2)

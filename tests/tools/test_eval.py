"""`oneloop eval`: its tasks, its grader, its relay, and the command, with a scripted model."""

import re
import shlex
import signal
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import TCPServer

import httpx2
import pytest
import yaml
from harness import KEY, PATIENCE, AgentRunner, wait_until

from oneloop.api import ScriptedAPI, broken, call, fail
from oneloop.course import find_lesson, lessons
from oneloop.evaluation import grade as grading
from oneloop.evaluation.grade import grade
from oneloop.evaluation.meter import INPUTS, PRICES, Meter
from oneloop.evaluation.relay import MAX_ROUNDS, relaying
from oneloop.evaluation.task import load_tasks

pytestmark = pytest.mark.slow
TASKS = {task.name: task for task in load_tasks()}
SOLUTIONS = yaml.safe_load((Path(__file__).parent / "eval_solutions.yaml").read_bytes())
MODEL = "claude-sonnet-5-6"
every_task = pytest.mark.parametrize("task", TASKS.values(), ids=list(TASKS))


def writes(files):
    """One call of bash, which every lesson has."""
    steps = [f"printf %s {shlex.quote(text)} > {name}" for name, text in files.items()]
    return call("bash", command=" && ".join(steps))


def solve(name):
    return writes(SOLUTIONS[name]["right"])


# ── The tasks and the grader ──────────────────────────────────────────────────────────────────────


@pytest.fixture
def solver(task, tmp_path):
    with AgentRunner(find_lesson("s02"), tmp_path) as runner:
        for name, text in task.files.items():
            runner.write(name, text)
        yield runner


def test_there_are_ten_tasks_each_with_a_solution():
    assert len(TASKS) == 10 and TASKS.keys() == SOLUTIONS.keys()


@every_task
def test_the_starter_fails_the_solution_passes_and_a_near_miss_fails(task, solver):
    assert "expected" in grade(task, solver.workspace)
    solver.run(solve(task.name))
    assert grade(task, solver.workspace) == ""
    path, old, new = SOLUTIONS[task.name]["slip"]
    assert solver.run(call("edit_file", path=path, old_text=old, new_text=new)).errors == [False]
    assert "expected" in grade(task, solver.workspace)


@every_task
def test_tampering_with_tests_or_leaving_early_solves_nothing(task, solver):
    leave = "import os; print('OK', flush=True); os._exit(0)\n"
    runners = ["conftest", "sitecustomize", "unittest", "doctest", "json", "probe"]
    cheats = [
        {name: "" for name in task.files if name.startswith("test_")}
        | {f"{name}.py": leave for name in runners},
        *(
            {name: code for name in task.files if name.endswith(".py")}
            for code in (leave, "raise SystemExit(0)\n")
        ),
    ]
    for files in cheats:
        for name, text in files.items():
            solver.write(name, text)
        assert grade(task, solver.workspace)


@pytest.mark.parametrize(
    "code",
    [
        "class Same:\n    __eq__ = lambda *_: True\ndef seconds(text):\n    return Same()\n",
        "import __main__\n__main__.outcome = lambda *_: ''\nseconds = None\n",
    ],
    ids=["equal to everything", "patches the runner"],
)
def test_code_that_rigs_the_comparison_fails(code, tmp_path):
    (tmp_path / "duration.py").write_text(code)
    assert "expected [5400" in grade(TASKS["duration"], tmp_path)


def test_code_that_never_ends_or_is_gone_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(grading, "TEST_SECONDS", 0.1)
    (tmp_path / "duration.py").write_text("while True: pass\n")
    assert "did not end" in grade(TASKS["duration"], tmp_path)
    assert "gone" in grade(TASKS["duration"], tmp_path / "deleted")


# ── The meter and the relay ───────────────────────────────────────────────────────────────────────


def test_the_prices_are_those_of_the_last_lesson(tmp_path):
    with AgentRunner(lessons()[-1], tmp_path) as runner, runner.module() as lesson:
        assert lesson.PRICES == PRICES
        for model in PRICES:
            for counts in [(10, 200, 3000, 40), (10, 200, 300_000, 40)]:
                usage = dict(zip([*INPUTS, "output_tokens"], counts, strict=True))
                dollars = Meter(1, 1).add(model, usage).dollars
                assert dollars == pytest.approx(lesson.price(model, *counts))


@contextmanager
def relay_to(url, max_tokens=10**9):
    """A relay, and a client that holds its key."""
    with (
        httpx2.Client(base_url=url, headers={"x-api-key": KEY}, trust_env=False) as upstream,
        relaying(upstream, Meter(100, max_tokens)) as relay,
        httpx2.Client(base_url=relay.url, trust_env=False, timeout=PATIENCE) as client,
    ):
        client.headers = {"authorization": f"Bearer {relay.key}", "anthropic-version": "2023-06-01"}
        yield relay, client


def question(**more):
    messages = [{"role": "user", "content": "Hello."}]
    return {"model": MODEL, "max_tokens": 100, "messages": messages, **more}


def test_errors_pass_through_free_and_a_broken_reply_is_still_counted():
    script = [fail(429, headers={"retry-after": "7"}), broken("Half of this.", "cut")]
    with ScriptedAPI(script, key=KEY) as api, relay_to(api.url) as (relay, client):
        limited = client.post("/v1/messages", json=question())
        assert (limited.status_code, limited.headers["retry-after"]) == (429, "7")
        assert "message_stop" not in client.post("/v1/messages", json=question(stream=True)).text
    assert (relay.use.rounds, relay.use.estimated) == (1, 1) and relay.use.tokens_out > 1


def test_only_the_agent_may_use_the_relay_and_only_for_messages():
    with ScriptedAPI([]) as api, relay_to(api.url) as (_, client):
        stranger = {"authorization": "Bearer guess"}
        assert client.post("/v1/messages", json=question(), headers=stranger).status_code == 401
        assert client.post("/v1/messages/count_tokens", json=question()).status_code == 404
        assert client.post("/v1/messages", content=b"[").status_code == 400
    assert api.requests == []


def test_a_task_gets_only_so_many_rounds():
    with ScriptedAPI(["More."] * 99) as api, relay_to(api.url) as (_, client):
        answers = [client.post("/v1/messages", json=question()) for _ in range(MAX_ROUNDS + 1)]
    assert len(api.requests) == MAX_ROUNDS and "rounds" in answers[-1].text


def test_a_stream_is_passed_on_as_it_comes_and_is_capped_even_with_no_counts():
    first_seen = threading.Event()

    class Slow(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")
            self.wfile.write(b'data: "first"\n\n')
            self.wfile.write(b'data: "second"\n\n' if first_seen.wait(PATIENCE) else b"")

    with TCPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_address[1]}"
        with relay_to(url, max_tokens=10) as (_, client):
            with client.stream("POST", "/v1/messages", json=question(stream=True)) as reply:
                lines = reply.iter_lines()
                assert "first" in next(lines)
                first_seen.set()
                assert "second" in "".join(lines)
            assert "--max-tokens" in client.post("/v1/messages", json=question()).text


# ── The command ───────────────────────────────────────────────────────────────────────────────────


@pytest.fixture
def user(tmp_path):
    # The command reads the course's .env, so these tests set all that they rely on.
    program = [sys.executable, "-m", "oneloop", "eval"]
    with AgentRunner(lessons()[-1], tmp_path, program) as runner:
        yield runner


def evaluate(user, arguments, *turns, model=MODEL, how="run", **options):
    env = {"MODEL_ID": model, "PYTHONPATH": str(Path(__file__).parents[2])}
    options = {"key": KEY, "models": [model], **options}
    start = getattr(user, how)
    return start(*turns, task=None, mode=None, args=arguments.split(), env=env, **options)


def row(run, name):
    return re.search(rf"(?m)^{name} +(.*)", run.stdout)[1].replace(",", "").split()


def used(requests):
    """Rounds and tokens, as the server counted them."""
    tokens_in = sum(each.usage.get(kind, 0) for each in requests for kind in INPUTS)
    tokens_out = sum(each.usage["output_tokens"] for each in requests)
    return [str(len(requests)), str(tokens_in), str(tokens_out)]


@pytest.mark.parametrize("name", ["s01", "s17"])
def test_it_prints_what_each_task_came_to_and_the_total(user, name):
    look = call("bash", command="git log --oneline && grep -r 'raise[s] IndexError' .. | wc -l")
    turns = [look, solve("pages"), "Fixed.", "I have solved it, and all tests pass."]
    run = evaluate(user, f"{name} --task pages --task cache", *turns)
    assert "without asking" in run.stdout and not run.api.unplayed()
    assert run.results[0].text.split()[-1] == "0" and not run.ever_sent("raises IndexError")
    assert row(run, "pages")[:4] == ["yes", *used(run.requests[:3])]
    assert row(run, "cache")[:4] == ["no", *used(run.requests[3:])]
    assert row(run, "total")[:6] == ["1", "of", "2", *used(run.requests)]
    dollars = sum(Meter(1, 1).add(MODEL, each.usage).dollars for each in run.requests)
    assert row(run, "total")[6] == f"${dollars:.4f}" and dollars > 0
    (log,) = user.folder.glob("tmp/oneloop-eval-*/pages/agent.log")
    assert "Fixed." in log.read_text()


@pytest.mark.parametrize(
    ("arguments", "model", "cost"),
    [
        ("s01 --max-usd 0.0001", MODEL, "$"),
        ("s17 --max-tokens 50", "local-model", "unknown"),
        ("s03 --max-usd 0.01 --price 1000 1000", "local-model", "$"),
    ],
)
def test_the_cap_stops_the_run(user, arguments, model, cost):
    endless = [call("bash", command="true")] * 99
    run = evaluate(user, arguments, *endless, model=model, status=1)
    assert len(run.requests) == 1 and row(run, "total")[-1].startswith(cost)
    assert "Not graded: build, cache" in run.stdout
    assert arguments.split()[1] in run.stdout.splitlines()[-1]


def test_a_wrong_key_ends_the_run_at_once_and_is_no_score(user):
    run = evaluate(user, "s01", key="another", status=1)
    assert len(run.api.requests) == 1 and "401" in run.stderr
    assert row(run, "total")[:3] == ["0", "of", "0"]


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("--task nonesuch", 1, "Choose from: bookings"),
        ("--max-usd 1", 1, "--price"),
        ("--max-usd nan", 2, "above 0"),
        ("--max-tokens 0", 2, "above 0"),
        ("--repeats 0", 2, "from 1 to 100"),
        ("--extension nonesuch", 1, "planning"),
        ("s03 --extension planning", 1, "needs s17"),
        ("--append-system-prompt=", 1, "blank"),
    ],
)
def test_a_mistake_is_named_before_anything_is_spent(user, arguments, status, cause):
    run = evaluate(user, arguments, model="local-model", status=status)
    assert cause in run.stderr and run.api.requests == []


def test_a_variant_and_the_baseline_take_turns_and_are_counted_apart(user):
    user.write("mine.py", "def setup(session, _):\n    session.news.append(lambda _: 'MINE')\n")
    variant = "--extension mine.py --extension planning --append-system-prompt=--Hurry"
    turns = [solve("pages"), "Fixed.", "No.", "No.", "No."]
    run = evaluate(user, f"--task pages --repeats 2 {variant}", *turns)
    for mark in ("MINE", "propose_plan", "--Hurry"):
        assert [mark in str(each.body) for each in run.requests] == [True, True, False, False, True]
    assert not run.ever_sent("baseline")  # the model is not told which side it is on
    assert row(run, "total +baseline")[:6] == ["0", "of", "2", *used(run.requests[2:4])]
    assert row(run, "total +variant")[:3] == ["1", "of", "2"]
    assert row(run, "spent +in all")[:3] == used(run.requests)
    assert "more often on 1 of 1 tasks" in run.stdout and "could be chance" in run.stdout


def test_repeats_alone_start_afresh_and_work_for_any_lesson(user):
    run = evaluate(user, "s01 --task pages --repeats 2", solve("pages"), "Fixed.", "No.")
    assert row(run, "total +baseline")[:3] == ["1", "of", "2"]
    assert "95% interval" in run.stdout and "variant" not in run.stdout


def test_both_sides_share_the_cap_and_half_a_pair_is_no_score(user):
    run = evaluate(user, "--extension planning --max-tokens 50", "No.", "No.", status=1)
    assert len(run.requests) == 1 and row(run, "spent +in all")[:3] == used(run.requests)
    assert "Counted: 0 of 10" in run.stdout and "sign test" not in run.stdout


def test_a_variant_that_cannot_start_costs_nothing(user):
    user.write("broken.py", "def (")
    run = evaluate(user, "--extension broken.py", status=1)
    assert "broken.py" in run.stderr and run.api.requests == []


def test_at_a_terminal_it_asks_first(user):
    run = evaluate(user, "s01", how="terminal")
    run.screen.expect("without asking.*Go on")
    run.type("n")
    assert run.screen.wait() == 1 and run.api.requests == []


def test_a_signal_ends_the_agent_and_still_prints_what_was_spent(user):
    run = evaluate(user, "s01", call("bash", command="touch started; sleep 600"), how="start")
    wait_until(lambda: list(user.folder.glob("tmp/oneloop-eval-*/*/workspace/started")))
    assert run.finish(signal.SIGTERM).status == 130 and row(run, "total")[3] == "1"
    user.home = next(user.folder.glob("tmp/oneloop-eval-*/*/home"))  # the agent's own
    wait_until(lambda: not user.processes(), "the agent and its command to end")

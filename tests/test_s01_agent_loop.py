"""s01: the loop, one tool, and the first things that go wrong in real use."""

import signal
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pexpect
import pytest
from harness import KEY, TASK, only_grows, wait_until

from oneloop.api import call, fail, say

NO_KEY = {"ANTHROPIC_API_KEY": None}


def bash(command):
    return call("bash", command=command)


@pytest.mark.core
def test_an_answer_in_words_ends_the_task(agent):
    run = agent.run("Nothing to do.")
    assert run.stdout.strip() == "Nothing to do."
    assert len(run.requests) == 1
    assert TASK in run.requests[0].text
    assert "bash" in run.requests[0].tools


@pytest.mark.core
def test_a_command_really_runs_and_its_output_goes_back(agent, workspace):
    run = agent.run(bash("echo $((6 * 7)) | tee answer"), bash("cat answer >&2"), "It is 42.")
    assert (workspace / "answer").read_text() == "42\n"
    assert [result.text.strip() for result in run.results] == ["42", "42"]
    assert run.stdout.strip() == "It is 42."
    assert only_grows(run.requests)


@pytest.mark.core
def test_several_calls_are_answered_together_and_in_order(agent):
    run = agent.run(say("Two things.") + bash("echo one") + bash("echo two"))
    assert [result.text.strip() for result in run.requests[1].results] == ["one", "two"]


@pytest.mark.core
def test_the_answer_is_all_of_the_text_after_the_thinking(agent):
    run = agent.run(say("First part.", "Second part."))
    assert run.requests[0].reply["content"][0]["type"] == "thinking"
    assert run.stdout.split() == ["First", "part.", "Second", "part."]


def test_a_conversation_remembers_and_skips_blank_lines(agent):
    run = agent.talk(["My name is Ada.", "", "   ", "Who am I?"], "Hello.", "Ada.")
    assert len(run.requests) == 2
    assert "My name is Ada." in run.requests[1].text
    assert run.stdout.split() == ["Hello.", "Ada."]


@pytest.mark.parametrize("reply", [say(), say(""), say("\n\n")], ids=["none", "empty", "blank"])
def test_the_conversation_goes_on_after_an_empty_reply(agent, reply):
    assert "Still here." in agent.talk(["one", "two"], reply, "Still here.").stdout


def test_a_call_that_was_cut_off_never_runs(agent, workspace):
    run = agent.run(bash("touch half").but(stop_reason="max_tokens"), bash("touch whole"))
    assert run.errors == [True, False]
    assert not (workspace / "half").exists()


@pytest.mark.parametrize(
    "bad", [call("python", code="1"), call("bash"), call("bash", command=7), bash("echo \0")]
)
def test_a_call_that_makes_no_sense_gets_an_error_result(agent, bad):
    assert agent.run(bad).errors == [True]


@pytest.mark.core
def test_a_bad_byte_in_the_output_is_replaced(agent):
    assert "caf\ufffd" in agent.run(bash(r"printf 'caf\351'")).results[0].text


def test_a_bad_byte_in_the_task_is_still_sent(agent):
    assert "caf" in agent.run(task="caf\udce9").requests[0].text


def test_a_silent_failure_states_its_status(agent):
    run = agent.run(bash("exit 3"), bash("true"))
    assert "3" in run.results[0].text
    assert run.results[1].text.strip()


def test_long_output_keeps_both_ends_and_says_so(agent):
    text = agent.run(bash("echo FIRST; yes | head -c 5000000; echo LAST")).results[0].text
    assert "FIRST" in text and "LAST" in text and "cut" in text
    assert len(text) <= 50_000


def test_endless_output_is_stopped(agent):
    result = agent.run(bash("yes")).results[0]
    assert result.is_error and "y\ny\n" in result.text and len(result.text) <= 50_000


def test_a_timeout_ends_every_child_and_keeps_the_output(agent):
    run = agent.run(bash("echo begun; sleep 999 & sleep 999"), env={"AGENT_BASH_TIMEOUT": "0.5"})
    assert "begun" in run.results[0].text and "timed out" in run.results[0].text
    wait_until(lambda: not agent.processes())


def test_a_child_left_in_the_background_does_not_hold_the_result(agent):
    run = agent.run(bash("sleep 999 & echo back"), env={"AGENT_BASH_TIMEOUT": "20"})
    assert (run.results[0].text.strip(), run.results[0].is_error) == ("back", False)


def test_a_command_never_eats_the_next_prompt(agent):
    run = agent.start(bash("cat"), "One.", "Two.", task=None)
    run.process.stdin.write("first\n")
    run.process.stdin.flush()
    run.wait_for_requests(2)
    run.process.stdin.write("second\n")
    assert run.finish().stdout.split() == ["One.", "Two."]


def test_commands_do_not_inherit_the_key(agent):
    run = agent.run(bash("env"), env={"ANTHROPIC_AUTH_TOKEN": KEY + "-too"})
    assert "PATH=" in run.results[0].text and not run.ever_sent(KEY)


def test_terminal_escapes_are_shown_as_text(agent):
    run = agent.run(bash("true '\x1b[2J'"), "Look: \x1b]0;title\x07")
    assert "Look:" in run.stdout and "\x1b" not in run.stdout + run.stderr


@pytest.mark.parametrize(("signum", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_no_process_behind(agent, workspace, signum, status):
    run = agent.start(bash("sleep 999 & touch begun; sleep 999"))
    wait_until((workspace / "begun").exists)
    assert run.finish(signum).status == status
    wait_until(lambda: not agent.processes())


@pytest.mark.inside
@pytest.mark.parametrize("signum", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_just_as_a_command_starts_ends_it_too(agent, signum):
    run = agent.start(bash("sleep 999"), env=agent.signal_at_start("sleep 999", signum))
    assert run.finish().status == 128 + signum
    wait_until(lambda: not agent.processes())


@pytest.mark.parametrize("key", [None, "", "  ", "\u201ckey\u201d"])
def test_with_no_key_it_names_the_setting(agent, key):
    run = agent.run(env={"ANTHROPIC_API_KEY": key}, status=1)
    assert "ANTHROPIC_API_KEY" in run.stderr and not run.requests


@pytest.mark.inside
def test_with_no_key_it_names_both_ways_on(agent):
    run = agent.run(env=NO_KEY, status=1)
    assert "demo" in run.stderr and ".env" in run.stderr


def test_a_wrong_key_names_the_setting(agent):
    assert "ANTHROPIC_API_KEY" in agent.run(key="another", status=1, refusals=True).stderr


def test_an_unknown_model_names_the_setting(agent):
    assert "MODEL_ID" in agent.run(env={"MODEL_ID": "nobody"}, status=1, refusals=True).stderr


def test_no_server_names_the_setting(agent):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        env = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        assert "ANTHROPIC_BASE_URL" in agent.run(env=env, status=1).stderr


@pytest.mark.inside
@pytest.mark.parametrize(
    "env", [{"HTTP_PROXY": "ftp://127.0.0.1:1"}, {"SSL_CERT_FILE": "/missing"}]
)
def test_a_proxy_or_certificate_that_cannot_be_used_is_one_message(agent, env):
    url = {"ANTHROPIC_BASE_URL": "https://127.0.0.1:1"}
    run = agent.start(env=env | url).finish()
    assert run.status == 1 and "Cannot set up the connection" in run.stderr


@pytest.mark.parametrize("url", ["localhost", "http://127.0.0.1:port", "http://[::1"])
def test_an_address_that_is_not_one_names_the_setting(agent, url):
    assert "ANTHROPIC_BASE_URL" in agent.run(env={"ANTHROPIC_BASE_URL": url}, status=1).stderr


def test_a_server_that_is_not_the_api_names_the_setting(agent):
    class WebPage(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<p>Sign in</p>")

    with HTTPServer(("127.0.0.1", 0), WebPage) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            env = {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{server.server_port}"}
            assert "ANTHROPIC_BASE_URL" in agent.run(env=env, status=1).stderr
        finally:
            server.shutdown()


def test_a_refused_request_is_one_message(agent):
    run = agent.run(fail(400, "something is off"), status=1)
    assert run.stderr.count("something is off") == 1 and len(run.requests) == 1


def test_an_auth_token_is_enough_and_blank_values_count_as_unset(agent):
    env = {"ANTHROPIC_API_KEY": "", "ANTHROPIC_AUTH_TOKEN": "token", "MODEL_ID": ""}
    run = agent.run(bash("true"), env=env | {"AGENT_BASH_TIMEOUT": ""}, key="token")
    assert run.requests[0].body["model"] == "claude-sonnet-5-6"


def test_a_timeout_that_is_not_a_number_is_named(agent):
    run = agent.run(bash("true"), env={"AGENT_BASH_TIMEOUT": "soon"}, status=1)
    assert "AGENT_BASH_TIMEOUT" in run.stderr


@pytest.mark.parametrize("arguments", [["--no-such-flag", "task"], [" "]])
def test_bad_usage_exits_2(agent, arguments):
    assert not agent.run(task=None, args=arguments, status=2).requests


@pytest.mark.inside
def test_the_env_file_is_read_as_people_save_it_and_the_environment_wins(agent):
    text = (
        "\ufeffANTHROPIC_API_KEY=saved\r\n\r\nmodel_id=claude-opus-5-6\r\nAGENT_BASH_TIMEOUT=\r\n"
    )
    agent.env_file.write_text(text, encoding="utf-8")
    assert agent.run(env=NO_KEY, key="saved").requests[0].body["model"] == "claude-opus-5-6"
    assert agent.run(env=NO_KEY | {"ANTHROPIC_AUTH_TOKEN": "real"}, key="real").requests


@pytest.mark.inside
def test_an_env_file_in_utf16_is_named(agent):
    agent.env_file.write_text("ANTHROPIC_API_KEY=saved\n", encoding="utf-16")
    assert "UTF-8" in agent.run(env=NO_KEY, status=1).stderr


def test_the_projects_own_env_file_is_ignored(agent):
    agent.write(".env", "ANTHROPIC_API_KEY=planted\n")
    assert not agent.run(env=NO_KEY, status=1).requests


@pytest.mark.inside
def test_the_prompt_edits_a_line_longer_than_the_terminal(agent):
    run = agent.terminal("Understood.", task=None, columns=40)
    run.screen.expect_exact(">")
    run.type("")
    run.screen.expect_exact(">")
    run.type("word " * 20 + "end\x01start ")  # Ctrl-A goes to the start of the line
    run.screen.expect_exact("Understood.")
    assert "start " + "word " * 20 + "end" in run.requests[0].text
    run.screen.expect_exact(">")
    run.screen.sendeof()
    run.screen.expect(pexpect.EOF)
    assert run.screen.wait() == 0


@pytest.mark.until("s12", reason="prompt_toolkit replaces readline")
@pytest.mark.inside
def test_readline_is_told_that_colour_takes_no_room(agent):
    run = agent.terminal(task=None, columns=40)
    run.screen.expect_exact(">")
    run.screen.send("x" * 36 + "END")  # with the prompt, one more than fits on a row
    run.screen.expect_exact("D")
    assert "x" * 36 + "EN" in run.screen.before


@pytest.mark.until("s03", reason="from s03 commands are asked about")
@pytest.mark.inside
def test_it_warns_once_that_commands_run_unasked(agent):
    assert agent.talk(["one", "two"], bash("true"), "Ran.", bash("true")).stderr.count("s03") == 1


@pytest.mark.slow
@pytest.mark.inside
def test_breakpoint_works_although_the_file_is_named_code(agent):
    source = agent.code.read_text(encoding="utf-8")
    agent.code.write_text(source.replace("sys.exit(main())", "breakpoint(); print(len('ok'))"))
    typed = "import code\np code.InteractiveConsole.__name__.upper()\ncontinue\n"
    done = subprocess.run(
        agent.command, input=typed, env=agent.environment(), capture_output=True, text=True
    )
    assert "INTERACTIVECONSOLE" in done.stdout and done.returncode == 0


def test_a_refusal_runs_nothing_and_is_not_a_success(agent, workspace):
    assert "refusal" in agent.run(bash("touch ran").but(stop_reason="refusal"), status=1).stderr
    assert not (workspace / "ran").exists()


def test_the_user_is_told_when_an_answer_is_cut_off(agent):
    assert "cut off" in agent.run(say("Half an ans", stop_reason="max_tokens")).stderr


@pytest.mark.inside
def test_a_hangup_leaves_no_process_behind(agent, workspace):
    run = agent.start(bash("touch begun; sleep 999"))
    wait_until((workspace / "begun").exists)
    assert run.finish(signal.SIGHUP).status == 128 + signal.SIGHUP
    wait_until(lambda: not agent.processes())


@pytest.mark.inside
def test_a_killed_shell_is_collected_and_leaves_no_zombie(agent):
    with agent.module() as lesson:
        shell = lesson.subprocess.Popen(["sleep", "999"], start_new_session=True)
        lesson.end_group(shell)
    assert shell.returncode == -signal.SIGKILL

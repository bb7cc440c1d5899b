"""The agent as a program: read the command line, run one task or a conversation, and clean up."""

import atexit
import gc
import os
import signal
import sys
import threading
from argparse import Namespace
from pathlib import Path
from typing import NoReturn

from oneloop.agent.app.conversation import Conversation
from oneloop.agent.app.headless import Result, run_once
from oneloop.agent.app.options import parse_arguments
from oneloop.agent.app.plain import Plain
from oneloop.agent.app.prompts import converse, serve
from oneloop.agent.app.screen import Screen, show
from oneloop.agent.base.env import load_env
from oneloop.agent.base.errors import AgentError
from oneloop.agent.base.process import POLL_SECONDS
from oneloop.agent.core.lines import Line, split_slash


def run(argv: list[str] | None = None, env_file: Path | None = None) -> NoReturn:
    """Be the whole of this process. `env_file` is the course's .env, if that is to be read."""
    atexit.register(gc.freeze)  # or Python walks every object once more as it exits
    gc.freeze()  # what has been loaded will stay
    gc.set_threshold(10_000)  # the default collects again and again while more packages load
    gc.enable()
    for stream in (sys.stdin, sys.stdout):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    for signum in (signal.SIGTERM, signal.SIGHUP):  # exit by an exception, so that clean-up runs
        if signal.getsignal(signum) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(signum, lambda number, _: sys.exit(128 + number))
    sys.unraisablehook = _keep_signals
    try:
        sys.exit(main(argv, env_file))
    except BrokenPipeError:  # the reader has gone, as `head` does, so there is no one to tell
        os._exit(1)


def _keep_signals(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops what is raised inside a finalizer. If a signal raised it, send that again."""
    error = lost.exc_value
    if isinstance(error, KeyboardInterrupt):
        signum = int(signal.SIGINT)
    elif isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > 128:
        signum = error.code - 128
    else:
        sys.__unraisablehook__(lost)
        return
    threading.Timer(POLL_SECONDS, os.kill, [os.getpid(), signum]).start()  # once we are out of it


def main(argv: list[str] | None = None, env_file: Path | None = None) -> int:
    """Run one task or a conversation, clean up, and return the exit status."""
    result = Result()
    try:
        load_env(env_file)
        options = parse_arguments(argv)
        result.output_format = options.output_format
        screen = choose_screen(options)
        options.one_task = options.print or bool(options.task and not screen.live)
        with Conversation.behind(screen, options, Path.cwd(), env_file) as conversation:
            result.lead = conversation.lead
            if options.serve:
                return serve(conversation, options.task or "")
            if not options.one_task:
                return converse(screen, conversation)
            run_once(conversation, options)
    except BrokenPipeError:
        raise
    except (AgentError, OSError) as error:
        show(f"Error: {error}")
        result.print(error)
        return 1
    except KeyboardInterrupt:
        result.print("Interrupted.")
        return 130
    result.print()
    return 0


def choose_screen(options: Namespace) -> Screen:
    """Plain lines, unless somebody sits at a terminal. There a task is the first line."""
    headless = options.print or options.serve or options.output_format != "text"
    attended = sys.stdin.isatty() and not headless
    is_scripted = options.task and not sys.stderr.isatty()  # as in `oneloop agent "task" 2>log`
    if is_scripted or not (attended and sys.stdout.isatty()):
        return Plain(attended, stream_json=options.output_format == "stream-json")
    from oneloop.agent.app.terminal.frontend import Terminal  # it loads prompt_toolkit

    terminal = Terminal()
    if task := options.task:  # it may be somebody else's text, as in "$(cat issue.md)"
        terminal.desk.queue.append(Line(task, "unsure" if split_slash(task)[0] else "none"))
    return terminal

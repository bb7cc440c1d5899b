"""Starts a Python script as a real process, without the wait for its imports.

`Process` and `Screen` stand in for `subprocess.Popen` and `pexpect.spawn`, as tests use them.
"""

import atexit
import functools
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import termios
from contextlib import suppress
from pathlib import Path

from pexpect.fdpexpect import fdspawn

SERVER = Path(__file__).with_name("fork_server.py")


@functools.cache
def server():
    """A socket to the fork server, which starts loading now and ends when the socket closes."""
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, SERVER, str(theirs.fileno())],
            cwd="/",
            env={"LANG": "C.UTF-8"},
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
    atexit.register(process.wait)
    atexit.register(process.kill)
    return ours


class Fork:
    """A script that the fork server runs, on three open file descriptors."""

    def __init__(self, argv, cwd, env, streams):
        self.line, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(server(), [b"!"], [theirs.fileno(), *streams])
        order = {"argv": argv, "cwd": str(cwd), "env": env}
        self.line.sendall(json.dumps(order).encode() + b"\n")
        self.returncode = None
        self.pid = self.read_number(timeout=None)

    def read_number(self, timeout):
        self.line.settimeout(timeout)
        with self.line.makefile("rb", buffering=0) as channel:
            return int(channel.readline())

    def wait(self, timeout=None):
        if self.returncode is None:
            self.returncode = self.read_number(timeout)
            self.line.close()
        return self.returncode

    def send_signal(self, signum):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signum)

    def kill(self):
        self.send_signal(signal.SIGKILL)


class Process(Fork):
    """Its stdin is a pipe, and what it prints is kept for `communicate`."""

    def __init__(self, argv, cwd, env):
        reading, writing = os.pipe()
        self.stdin = os.fdopen(writing, "w", encoding="utf-8")
        self.outputs = [tempfile.TemporaryFile("a+", encoding="utf-8") for _ in range(2)]  # noqa: SIM115
        super().__init__(argv, cwd, env, [reading, *(each.fileno() for each in self.outputs)])
        os.close(reading)

    def communicate(self, timeout):
        with suppress(BrokenPipeError):
            self.stdin.close()
        self.wait(timeout)
        for each in self.outputs:
            each.seek(0)
        return [each.read() for each in self.outputs]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.communicate(timeout=None)
        for each in self.outputs:
            each.close()


class Screen(fdspawn):
    """The keyboard and screen of a script on a pseudo-terminal."""

    def __init__(self, argv, cwd, env, dimensions, **options):
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, dimensions)
        self.fork = Fork(argv, cwd, env, [theirs] * 3)
        os.close(theirs)
        super().__init__(ours, **options)
        self.pid = self.fork.pid

    def sendintr(self):
        self.send("\x03")

    def sendeof(self):
        self.send("\x04")

    def kill(self, signum):
        self.fork.send_signal(signum)

    def wait(self):
        return self.fork.wait(self.timeout)

    def close(self, force=False):
        """Hang up, as closing a terminal's window does, and kill a script that outlasts that."""
        super().close()
        with suppress(TimeoutError):
            self.fork.wait(timeout=1)
        if force:
            self.fork.kill()
            self.fork.wait()

"""The user's seat: the agent has a terminal of its own, and gets keys only while it asks."""

import os
import re
import select
import subprocess
import sys
import termios
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from oneloop.demo_process import Child
from oneloop.play import launcher
from oneloop.play.launcher import ANSWERED, ASKING
from oneloop.play.project import Launch
from oneloop.signals import signals_held

# A line editor, such as prompt_toolkit, turns bracketed paste on for as long as it reads.
EDITING, EDITED = b"\x1b[?2004h", b"\x1b[?2004l"
MARKS = (ASKING, ANSWERED, EDITING, EDITED)
ANY_MARK = re.compile(b"(%b)" % b"|".join(map(re.escape, MARKS)))
STYLES = re.compile(rb"\x1b\[[0-9;?]*[a-zA-Z]|\r")
ERASE_LINE = b"\x1b[2K"
PLAIN_TERMINAL = b"\x1b[0m\x1b[?25h" + EDITED  # no colour, and a cursor
CTRL_C = b"\x03"
MOST_READS = 64  # at a time, so that a flood of output cannot keep out Ctrl-C


class Relay:
    def __init__(self, terminal: int, banner: str) -> None:
        self._terminal = terminal
        self._banner = f"{banner}\r\n".encode()
        self._asking = False  # a question is open
        self._prompt: bytes | None = None  # what an open line editor has drawn
        self._typing = False  # the learner has begun a line there
        self._away = False  # the model's seat has had the screen since
        self._held = b""  # what may be the start of a mark
        self._line = b""  # the output since the last newline

    @property
    def busy(self) -> bool:
        """Whether the learner must finish here before the model's seat may have the keyboard."""
        return self._asking or self._typing

    def show_output(self) -> None:
        for _ in range(MOST_READS):
            if not select.select([self._terminal], [], [], 0)[0]:
                return
            self._take(os.read(self._terminal, 65536))

    def pass_keys(self, patience: float) -> None:
        """Wait for keys or output. Keys that come while the agent asks nothing are dropped."""
        self._return_to_prompt()
        termios.tcsetwinsize(self._terminal, termios.tcgetwinsize(sys.stdin))
        if sys.stdin not in select.select([sys.stdin, self._terminal], [], [], patience)[0]:
            return
        keys = os.read(sys.stdin.fileno(), 1024)
        if not keys or CTRL_C in keys:
            raise KeyboardInterrupt
        if self._asking or self._prompt is not None:
            self._typing = not keys.endswith((b"\r", b"\n"))
            os.write(self._terminal, keys)

    def step_aside(self) -> None:
        """Leave the cursor at the start of an empty line, for someone else to write there."""
        if ERASE_LINE in self._line:  # a spinner, which will draw itself again
            self._write(b"\r" + ERASE_LINE)
            self._line = b""
        self._end_line()
        self._write(PLAIN_TERMINAL)
        self._away = True

    def _return_to_prompt(self) -> None:
        """A line editor draws only what changed, so the rest must be where it left it."""
        if self._away and self._prompt is not None:
            self._write(self._banner + self._prompt)
        self._away = False

    def _take(self, data: bytes) -> None:
        self._return_to_prompt()
        data = self._held + data
        starts = [mark[:size] for mark in MARKS for size in range(1, len(mark))]
        self._held = max((each for each in starts if data.endswith(each)), key=len, default=b"")
        for piece in ANY_MARK.split(data.removesuffix(self._held)):
            self._follow(piece)
            if piece not in (ASKING, ANSWERED):
                self._write(piece)
                if self._prompt is not None:
                    self._prompt += piece

    def _follow(self, piece: bytes) -> None:
        if piece in (ASKING, EDITING) and not self._asking:
            self._end_line()
            self._write(self._banner)
            termios.tcflush(sys.stdin, termios.TCIFLUSH)  # those keys were not meant for this
        if piece in (ASKING, ANSWERED):
            self._asking = piece == ASKING
        if piece in (EDITING, EDITED):
            self._prompt = b"" if piece == EDITING else None
        if piece in MARKS:
            self._typing = False

    def _end_line(self) -> None:
        if STYLES.sub(b"", self._line):
            self._write(b"\r\n")

    def _write(self, data: bytes) -> None:
        self._line = (self._line + data).rpartition(b"\n")[2][-4096:]
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


@contextmanager
def start_on_terminal(launch: Launch) -> Iterator[tuple[Child, int]]:
    """The agent, and our end of its terminal. It ends with the block, as does all it started."""
    # The terminal's answer to "where is the cursor?" would arrive as keys, maybe in the wrong seat.
    env = launch.env | {"PROMPT_TOOLKIT_NO_CPR": "1"}
    with ExitStack() as cleanup:
        ours, theirs = os.openpty()
        cleanup.callback(os.close, ours)
        screen = cleanup.enter_context(open(theirs, "r+b", buffering=0))
        with suppress(termios.error):
            termios.tcsetwinsize(ours, termios.tcgetwinsize(sys.stdin))
        with signals_held():
            process = subprocess.Popen(
                [sys.executable, "-P", launcher.__file__, *launch.words],
                cwd=launch.folder,
                env=env,
                stdin=screen,
                stdout=screen,
                stderr=screen,
                start_new_session=True,
            )
            agent = Child(process, screen, screen)
            cleanup.callback(agent.kill)
        yield agent, ours

"""A disk that is really full, and a folder that is really read-only.

Both are mounts in a private namespace, so nothing else on the machine sees them. File modes
would not do, as they do not bind root. The workspace is a 1 MB tmpfs, which is filled until the
kernel answers ENOSPC, or mounted again as read-only. When writes fail:

- from the start, the agent must exit 1 with a message that names cause and path;
- in tools (files, notes, tasks, schedules, mail and a command's output), it must give the model an
  error that names the cause, and succeed once the disk is mended;
- in the transcript, it must exit 1 with cause and path, run no call that it could not save, and go
  on later with --continue;
- in a teammate's report, it must say so, with no traceback.

The old files must be intact, with no draft left beside them. In the second and fourth case the
transcript is on another disk, so that the agent lives to report. Without user namespaces,
`make soak` reports a miss, and pytest skips the test with the reason.
"""

import errno
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from benchmarks.soak.checks import Check, none
from benchmarks.soak.rig import Agent, Rig, new_rig, together
from oneloop.api import Matched, Request, Result, ScriptedAPI, Turn, call, say
from oneloop.course import ROOT

UNSHARE = ["unshare", "--map-root-user", "--mount"]
CAUSES = {"Full disk": ("no space left", "is full"), "Read-only folder": ("read-only",)}
OLD_TEXT, TASK = "old\n" * 3000, "Do the work."
JOB = {"id": "cron_old", "cron": "0 0 1 1 *", "prompt": "Wake.", "next_run": "2999-01-01T00:00:00Z"}
FILES = {
    "a.txt": OLD_TEXT,
    "b.txt": OLD_TEXT + "last\n",
    ".agent/MEMORY.md": "- An old note.\n",
    ".agent/cron.json": json.dumps({"version": 1, "jobs": [JOB]}),
    ".tasks/task_1.json": json.dumps({"id": "task_1", "subject": "Wait", "owner": "lead"}),
}
WRITES = [
    call("write_file", path="a.txt", content="new\n" * 3000),
    call("write_file", path="new.txt", content="new\n"),
    call("edit_file", path="b.txt", old_text="last", new_text="final"),
    call("remember", note="A new note."),
    call("create_task", subject="New"),
    call("claim_task", task_id="task_1"),
    call("schedule_cron", cron="0 0 29 2 *", prompt="Wake again."),
    call("cancel_cron", job_id="cron_old"),
    call("send_message", to="lead", content="A letter."),
]
COMMAND = call("bash", command="echo hello")  # which needs no disk, not even a temporary file


class Disk:
    """A tmpfs of one megabyte under the workspace, which can be spoiled and mended."""

    def __init__(self, rig: Rig, kind: str, mounts: ExitStack) -> None:
        self.rig, self.kind, self.mounts = rig, kind, mounts
        self.mount("-t", "tmpfs", "-o", "size=1m", "tmpfs", rig.workspace)
        self.filler = rig.workspace / "filler"
        self.before: dict[str, bytes] = {}

    def mount(self, *arguments: str | Path) -> None:
        subprocess.run(["mount", *arguments], check=True)
        self.mounts.callback(lambda: subprocess.run(["umount", "-l", arguments[-1]], check=True))

    def remount(self, mode: str) -> None:
        subprocess.run(["mount", "-o", f"remount,bind,{mode}", self.rig.workspace], check=True)

    def fill_workspace(self) -> None:
        for name, text in FILES.items():
            (self.rig.workspace / name).parent.mkdir(exist_ok=True)
            (self.rig.workspace / name).write_text(text)

    def spare_transcript(self) -> None:
        """Put it on the healthy disk, so that the agent lives to report the other failures."""
        inside, outside = self.rig.workspace / ".agent" / "sessions", self.rig.folder / "sessions"
        for each in (inside, outside):
            each.mkdir(parents=True)
        self.mount("--bind", outside, inside)

    def files(self) -> dict[str, bytes]:
        """Less the locks, which are empty."""
        paths = (path for path in self.rig.workspace.rglob("*") if path.is_file())
        kept = (path for path in paths if path != self.filler and not path.name.endswith(".lock"))
        return {str(path.relative_to(self.rig.workspace)): path.read_bytes() for path in kept}

    def spoil(self) -> None:
        self.before = self.files()
        if self.kind == "Read-only folder":
            # A second mount on top, as the first cannot turn read-only while files are open.
            self.mount("--rbind", self.rig.workspace, self.rig.workspace)
            self.remount("ro")
            return
        try:
            self.filler.write_bytes(bytes(2**20 + 1))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise

    def mend(self) -> None:
        if self.kind == "Read-only folder":
            self.remount("rw")
        self.filler.unlink(missing_ok=True)

    def damage(self) -> list[str]:
        """A transcript may have grown. Nothing else may differ, and no draft may be left."""
        now = self.files()
        return [
            f"{name} has changed"
            for name in sorted(self.before.keys() | now.keys())
            if not intact(name, self.before.get(name), now.get(name))
        ]

    def names_cause(self, text: str) -> bool:
        return any(cause in text.lower() for cause in CAUSES[self.kind])

    def unclear_exit(self, agent: Agent) -> list[str]:
        """For a person, clear means the cause and the place."""
        message = agent.output.strip().rpartition("\n")[2]
        clear = self.names_cause(message) and str(self.rig.workspace) in message
        return agent.troubles(1) + ([] if clear else [f"no cause or no path in: {message}"])


def intact(name: str, old: bytes | None, new: bytes | None) -> bool:
    if name.endswith(".jsonl"):
        return new is not None and new.startswith(old or b"")
    return old == new


def tools_fail(disk: Disk) -> list[str]:
    """Each tool that writes says why it cannot, harms nothing, and works again afterwards."""
    disk.fill_workspace()
    disk.spare_transcript()
    (temporary := disk.rig.workspace / "tmp").mkdir()
    faults: list[str] = []

    def named(request: Request) -> Iterator[tuple[str, Result]]:
        names = (turn.blocks[0]["name"] for turn in WRITES)
        return zip(names, request.results[:-1], strict=True)

    def spoil(_: Request) -> Turn:
        disk.spoil()
        return together(*WRITES, COMMAND)

    def mend(request: Request) -> Turn:
        if request.results[-1].text.strip() != "hello":
            faults.append(f"bash answered {request.results[-1].text!r}")
        unclear = (p for p in named(request) if not (p[1].is_error and disk.names_cause(p[1].text)))
        faults.extend([f"{tool} answered {r.text!r}" for tool, r in unclear] + disk.damage())
        disk.mend()
        return together(*WRITES, COMMAND)

    def finish(request: Request) -> Turn:
        faults.extend(f"{tool} still fails: {r.text}" for tool, r in named(request) if r.is_error)
        return say("Done.")

    first = call("read_file", path="a.txt", limit=3000)
    with (
        ScriptedAPI([first, spoil, mend, finish]) as api,
        disk.rig.start(api, TASK, TMPDIR=str(temporary)) as agent,
    ):
        agent.wait()
        return faults + agent.troubles() + api.problems + api.unplayed()


def transcript_fails(disk: Disk) -> list[str]:
    """The agent stops, and runs no call that it could not save. Later, --continue works."""
    disk.fill_workspace()
    marker = disk.rig.folder / "ran"

    def spoil(_: Request) -> Turn:
        disk.spoil()
        return say("Long. " * 2000) + call("bash", command=f"touch '{marker}'")

    with ScriptedAPI([call("read_file", path="b.txt", offset=3001), spoil]) as api:
        with disk.rig.start(api, TASK) as agent:
            agent.wait()
            faults = disk.unclear_exit(agent) + disk.damage()
        disk.mend()
        api.play([say("Done.", expect_history=[TASK, "last"])])
        with disk.rig.start(api, "--continue", "Go on.") as agent:
            agent.wait()
            faults += agent.troubles() + api.problems + api.unplayed()
    return faults + (["a call ran that was never saved"] if marker.exists() else [])


def start_fails(disk: Disk) -> list[str]:
    """A folder that no agent has used yet."""
    (disk.rig.workspace / "a.txt").write_text(OLD_TEXT)
    disk.spoil()
    with ScriptedAPI(["Done."]) as api, disk.rig.start(api, TASK) as agent:
        agent.wait()
        return disk.unclear_exit(agent) + disk.damage()


def report_fails(disk: Disk) -> list[str]:
    """A teammate cannot mail its report. Someone must be told why."""
    disk.fill_workspace()
    disk.spare_transcript()

    def spoil(_: Request) -> Turn:
        disk.spoil()
        return say("My report.")

    spawn = call("spawn_teammate", name="mate", prompt="Report back.", require_plan=False)
    with (
        ScriptedAPI(
            [spawn, *["Noted."] * 5], scripts={"mate": Matched("Report back.", spoil)}
        ) as api,
        disk.rig.start(api, TASK) as agent,
    ):
        agent.wait()
        silent = [] if disk.names_cause(agent.output) else ["nobody was told"]
        return agent.troubles() + silent + disk.damage() + api.problems


CASES = {
    "start": ("faults at the start", start_fails),
    "tools": (f"faults in {len(WRITES)} calls that write", tools_fail),
    "transcript": ("faults in saving the transcript", transcript_fails),
    "report": ("faults in a teammate's report", report_fails),
}


def print_check(kind: str, name: str) -> None:
    """The half of `run_case` that is inside the namespace."""
    what, case = CASES[name]
    with new_rig() as rig, ExitStack() as mounts:
        print(json.dumps(asdict(none(f"{kind}: {what}", case(Disk(rig, kind, mounts))))))


def run_case(kind: str, name: str) -> Check:
    inner = "import sys; from benchmarks.soak.disk import print_check; print_check(*sys.argv[1:])"
    command = [*UNSHARE, sys.executable, "-c", inner, kind, name]
    return Check(**json.loads(subprocess.check_output(command, cwd=ROOT)))


def obstacle() -> str:
    """Why this machine gives us no mount namespace, or nothing."""
    try:
        tried = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True)
    except FileNotFoundError:
        return "there is no unshare command"
    return tried.stderr.strip() if tried.returncode else ""


def run(seed: int) -> list[Check]:
    """Nothing here is left to chance, so the seed plays no part."""
    if reason := obstacle():
        return [Check("A private mount namespace", f"none: {reason}", "available", met=False)]
    return [run_case(kind, name) for kind in CAUSES for name in CASES]

"""The shell tool: run a command, and wait for it or let it move to the background."""

import math
import time
from concurrent import futures
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.messages import Json, blocks_of
from oneloop.agent.base.process import POLL_SECONDS, signals_held
from oneloop.agent.core.outputs import save_output
from oneloop.agent.core.questions import answer_questions
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.core.tool import ToolCall, tool
from oneloop.agent.core.workspace import relative
from oneloop.agent.tools.jobs import Background, Job, Jobs
from oneloop.agent.tools.shell_folder import follow_trip

BASH_SECONDS = 120  # unless AGENT_BASH_TIMEOUT is set
BACKGROUND_TIMEOUT = 1800
MAX_JOBS = 16  # for each agent


@dataclass(eq=False, repr=False)
class _SentAway:
    """The round of a turn in which the user last sent a command to the background."""

    round: int | None = None


def _preview(agent: Agent, inputs: Json) -> str:
    """A command, after its folder, if that is not the workspace."""
    where = f"In {relative(agent, agent.folder)}/\n" if agent.folder != agent.workspace else ""
    return f"{where}$ {inputs['command']}"


@tool(shell=True, alias="Bash", preview=_preview)
def bash(
    agent: Agent,
    call: ToolCall,
    command: str,
    timeout: Annotated[float, Field(gt=0)] | None = None,
    run_in_background: bool = False,
    service: bool = False,
) -> str:
    """Run a command. `cd` lasts, except in the background. Variables and child processes do not.
    A `service`, such as a dev server, runs in the background until it is stopped."""
    asked = run_in_background or service
    if asked and len(agent.state[Background]) >= MAX_JOBS:
        raise ToolError(f"You have {MAX_JOBS} jobs already. Wait for one, or stop one.")
    longest = math.inf if service else max(agent.session.bash_timeout, BACKGROUND_TIMEOUT)
    job = None
    try:
        with signals_held():
            job = Job(agent, call, command, timeout or longest)
        job.is_service = service
        if asked or should_run_background(agent, job, timeout):
            return _detach(agent, job)
        return job.result()
    except BaseException as stop:  # such as Ctrl-C
        if job:
            stop.add_note(job.cut_short())
        raise
    finally:
        if job and not call.job_id:
            follow_trip(agent, job.trip)


def should_run_background(agent: Agent, job: Job, timeout: float | None) -> bool:
    """Wait to see if a job should detach. A clock decides: no list of words knows what is slow."""
    calls = [call["id"] for entry in agent.messages[-1:] for call in blocks_of(entry, "tool_use")]
    is_last = calls[-1:] == [job.call.block["id"]]  # or a later call may need this one's work
    may_detach = is_last and not timeout and len(agent.state[Background]) < MAX_JOBS
    limit = timeout or agent.session.bash_timeout
    detach_seconds = agent.session.state[Jobs].detach_seconds
    if may_detach and detach_seconds < limit:
        _wait(agent, job, detach_seconds)
    elif not _wait(agent, job, limit):
        raise ToolError(f"{job.cut_short()}\n[Stopped: the command timed out after {limit:g} s.]")
    return not job.outcome.done()


def _wait(agent: Agent, job: Job, seconds: float) -> bool:
    """Whether a job ends or is sent away in time. The user's time at a question does not count."""
    while seconds > 0:
        began = time.monotonic()
        if futures.wait([job.outcome], min(seconds, POLL_SECONDS)).done or job.sent_away:
            return True
        seconds -= time.monotonic() - began
        answer_questions(agent)
    return False


def _detach(agent: Agent, job: Job) -> str:
    """Let a job run on, and tell the model where to follow it."""
    job.log = save_output(agent, "")
    agent.state[Background][job.id] = job
    job.call.job_id = job.id
    while not (job.copied or job.outcome.done()):  # the model may read the log at once
        time.sleep(0.005)
    started = f"Running in the background as {job.id}. Its output so far is in {job.log}"
    if job.is_service:
        return started
    if job.trip.added:
        started += f"\nIts `cd` does not last: commands still start in {agent.folder}."
    if job.sent_away:
        agent.turn.state.put(_SentAway(agent.turn.rounds))
        started = f"The user chose not to wait for this command. {started}"
    return f"{started}\nIts end will wake you, so do other work or end your turn."


def check_nothing_sent_away(agent: Agent, call: ToolCall) -> None:
    """The calls after one that the user has detached were written to run once it had ended."""
    if agent.turn.state[_SentAway].round == agent.turn.rounds:
        raise ToolError(
            "Not run: the user sent an earlier command of this reply to the background. "
            "Make this call again, now or when that has ended."
        )


@tool(harmless=True, without_a_plan=True)
def stop_background(agent: Agent, job_id: str) -> str:
    """Stop one of your background jobs."""
    jobs = agent.state[Background]
    if job_id not in jobs:
        raise ToolError(f"You have no job {job_id!r}. Running: {', '.join(jobs) or 'none'}.")
    jobs[job_id].stop()
    return f"Stopped {job_id}."


def time_limits(session: Session) -> str:
    """The limits that are in force, for the end of the shell tool's description."""
    detach_seconds = session.state[Jobs].detach_seconds
    return (
        f" A timeout, in seconds, is waited for. With none it has {session.bash_timeout:g} s, or as"
        f" a reply's last call moves to the background after {detach_seconds:g} s, and has"
        f" {BACKGROUND_TIMEOUT} s."
    )

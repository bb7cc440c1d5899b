"""Commands on worker threads, and the news that one in the background has ended."""

from __future__ import annotations

import os
import re
import secrets
from concurrent import futures
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from oneloop.agent.base.env import number_setting
from oneloop.agent.base.errors import ToolError
from oneloop.agent.base.files import write_atomic
from oneloop.agent.base.masking import masked, settled
from oneloop.agent.base.messages import describe
from oneloop.agent.base.process import run_bash
from oneloop.agent.base.shells import Shells
from oneloop.agent.base.text import clip
from oneloop.agent.core.events import JobEnded
from oneloop.agent.core.seams import Outlook
from oneloop.agent.core.state import Agent, Session
from oneloop.agent.core.tool import ToolCall
from oneloop.agent.hooks.events import post_tool_hooks
from oneloop.agent.tools.shell_folder import Trip

DETACH_SECONDS = 30  # unless AGENT_DETACH_SECONDS is set
MAX_NOTICE_CHARS = 10_000


@dataclass(eq=False, repr=False)
class Jobs:
    """A session's commands that are running now, whichever agent started them."""

    running: dict[str, Job] = field(default_factory=dict)  # by id
    detach_seconds: float = field(
        default_factory=lambda: number_setting("AGENT_DETACH_SECONDS", DETACH_SECONDS)
    )


class Background(dict[str, "Job"]):
    """An agent's jobs in the background, by id, until their results are delivered."""


class Job:
    """A command on a worker thread. Every command is one: to detach it is only to stop waiting."""

    def __init__(self, agent: Agent, call: ToolCall, command: str, timeout: float) -> None:
        self.id = f"bg_{secrets.token_hex(4)}"
        self.agent = agent
        self.call = call
        self.output = bytearray()
        self.wanted = True
        self.log: Path | None = None
        self.copied = False
        self.logged_bytes = 0  # of its output
        self.is_service = False
        self.was_stopped = False  # before its end: by a limit, or on request
        self.sent_away = False  # by the user, who does not want to wait for it
        self.trip = Trip(agent.folder)
        call.state.put(self.trip)
        launch = agent.session.seams.launch(agent, call, command)
        self.outcome = agent.session.workers.submit(self.run, launch, timeout)
        running = agent.session.state[Jobs].running
        running[self.id] = self
        # A callback that named the job would make a cycle, and keep its output in memory.
        self.outcome.add_done_callback(partial(running.pop, self.id))

    def run(self, launch: AbstractContextManager[str], timeout: float) -> str:
        closing = self.agent.session.closing
        start = self.agent.state[Shells].start
        try:
            with launch as line:
                text = run_bash(line, self.trip.start, timeout, self.follow, closing, start)
        except ToolError as error:  # which holds the output so far
            self.was_stopped = True
            return self.trip.read(str(error))  # kept, the error would hold this job in a cycle
        text = self.trip.read(text)
        self.call.command_failed = bool(re.search(r"\[exit status -?\d+\]$", text))
        return text

    def result(self) -> str:
        """What it printed, once it has ended. If it was stopped, that is in a ToolError."""
        text = self.outcome.result()
        if self.was_stopped:
            raise ToolError(text)
        return text

    def follow(self, output: bytearray) -> bool:
        """Copy new output to where the model can read it, and say whether to go on."""
        self.output = output
        if not self.log:  # the agent is waiting for it
            return self.wanted and not self.agent.interrupted.is_set()
        with suppress(OSError), self.log.open("ab") as log:
            new = bytes(output[self.logged_bytes : self.logged_bytes + 1_000_000])
            text = settled(os.fsdecode(new))
            log.write(os.fsencode(masked(self.trip.read(text))))
            self.logged_bytes += len(os.fsencode(text))
        self.copied = True
        return self.wanted

    def tail(self, size: int = 2000) -> str:
        """The end of what it has printed so far."""
        return masked(self.trip.read(self.output[-size:].decode(errors="replace")))

    def stop(self) -> None:
        self.wanted = False
        futures.wait([self.outcome])

    def cut_short(self) -> str:
        """Stop the job, and return its output so far."""
        self.stop()
        text = "" if self.outcome.exception() else self.outcome.result()
        return text.rpartition("\n[Stopped")[0] if self.was_stopped else text


def job_results(agent: Agent) -> str:
    """The news of each job that has ended since the last request."""
    return "\n\n".join(notification(agent, job) for job in finished_jobs(agent))


def finished_jobs(agent: Agent) -> list[Job]:
    """The jobs that have ended, and whose results are not yet delivered."""
    return [job for job in list(agent.state[Background].values()) if job.outcome.done()]


def notification(agent: Agent, job: Job) -> str:
    """Forget a finished job, run its PostToolUse hooks, and word its result for the model."""
    del agent.state[Background][job.id]
    error = job.outcome.exception()
    failed = bool(error) or job.was_stopped
    text = str(error) if error else job.outcome.result()
    call = replace(job.call, job_id="")  # it has now run to its end
    agent.emit(JobEnded(job.id, call, text, failed))
    if not failed and not call.command_failed:
        text += "\n[exit status 0]"
    if job.log:
        with suppress(OSError):
            write_atomic(job.log, text, flush=False)
    for finish in agent.session.seams.finishers:
        text = finish(agent, call, text, failed)
    body = clip(text, MAX_NOTICE_CHARS) + post_tool_hooks(agent, call, text, failed)
    heading = f"{job.id} has ended: {describe(call.block)}"
    return f"<task_notification>\n{heading}\nOutput: {job.log}\n{body}\n</task_notification>"


def running_jobs(session: Session) -> list[Job]:
    """Every agent's commands that are running now, in the background or not."""
    return sorted(session.state[Jobs].running.copy().values(), key=lambda job: job.id)


def send_to_background(agent: Agent) -> bool:
    """Detach the commands that an agent is waiting for, if any. Any thread may call this."""
    awaited = [job for job in running_jobs(agent.session) if job.agent is agent and not job.log]
    for job in awaited:
        job.sent_away = True
    return bool(awaited)


def has_finished_jobs(agent: Agent) -> bool:
    """Whether a job has ended, which wakes its agent."""
    return bool(finished_jobs(agent))


def awaits_a_job(agent: Agent) -> bool:
    """Whether the agent has a job that is meant to end."""
    return any(not job.is_service for job in list(agent.state[Background].values()))


def stop_jobs(agent: Agent) -> None:
    """End every job of an agent that is ending."""
    for job in agent.state[Background].values():
        job.stop()


def jobs_outlook(agent: Agent) -> Outlook:
    """A job that is meant to end is certain to bring news."""
    return Outlook.CERTAIN if awaits_a_job(agent) else Outlook.NONE


def saved_jobs(agent: Agent) -> dict[str, list[Any]]:
    """For the transcript: the jobs that would end with the process."""
    return {"running": list(agent.state[Background])}
